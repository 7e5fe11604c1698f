import { SqlAuditStore } from '../audit/store.ts';
import { TOKEN_PATTERNS } from '../catalog/catalog.ts';
import { Core } from '../core.ts';
import { invalid } from '../errors.ts';
import type { Home } from '../home.ts';
import { createLog } from '../log.ts';
import { createDialer } from '../proxy/upstream/create-dialer.ts';
import { Redactor } from '../redact/redactor.ts';
import { ownRoots } from '../tls/roots.ts';
import { type Answer, failure, perform } from './perform.ts';

const ON_HELD_REQUESTS = /^approval\.(list|queue|show|approve|deny)$/;

/** With no server of its own, a command would report that nothing is held, while replicas hold requests. */
const NEEDS_REPLICA = invalid(
  'server_required',
  'Requests that wait for approval are listed and decided through a running replica.',
  'Run the command beside any replica, or set STANDIN_URL and STANDIN_TOKEN.',
);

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
    openAuditStore: () => new SqlAuditStore(),
  });
  try {
    if (core.shared && ON_HELD_REQUESTS.test(name)) return failure(NEEDS_REPLICA, core);
    return await perform(name, input, { core, serving: undefined, actor: 'local' });
  } finally {
    await core.close();
  }
}
