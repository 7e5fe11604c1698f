import { SqlAuditStore } from '../audit/store.ts';
import { TOKEN_PATTERNS } from '../catalog/catalog.ts';
import { Core } from '../core.ts';
import type { Home } from '../home.ts';
import { createLog } from '../log.ts';
import { createDialer } from '../proxy/upstream/create-dialer.ts';
import { Redactor } from '../redact/redactor.ts';
import { ownRoots } from '../tls/roots.ts';
import { type Answer, perform } from './perform.ts';

/** One operation on a home that no server is running for. The caller holds its lock. */
export async function performLocally(
  home: Home,
  env: NodeJS.ProcessEnv,
  name: string,
  input: unknown,
): Promise<Answer> {
  const redactor = new Redactor(TOKEN_PATTERNS);
  const log = createLog(redactor, 'error', process.stderr);
  const core = await Core.open({
    home,
    env,
    redactor,
    log,
    makeDialer: (core) => createDialer(env, redactor, { ownCas: () => ownRoots(core.caCertificate, env) }),
    openAuditStore: (file) => new SqlAuditStore(file),
  });
  try {
    return await perform(name, input, { core, serving: undefined, actor: 'local' });
  } finally {
    await core.close();
  }
}
