import { newAgent, withGrant } from '../../src/admin/grants.ts';
import { findHome } from '../../src/home.ts';
import { Plaintext } from '../../src/redact/plaintext.ts';
import { Redactor } from '../../src/redact/redactor.ts';
import type { Change, Secret } from '../../src/vault/model.ts';
import { Vault } from '../../src/vault/vault.ts';
import type { Installation } from './installation.ts';
import { newVendorKey } from './keys.ts';

const SECRETS = 10_000;
const AGENTS = 1000;

/** Fills a vault that has one secret and no server, in one commit. Each new secret has a host of its own. */
export async function crowd({ env }: Installation): Promise<void> {
  const vault = await Vault.open(findHome(env), env, new Redactor());
  const [model] = vault.state.secret.values() as Iterable<Secret>;
  const agents = Array.from({ length: AGENTS }, (_, index) => newAgent(`agent-${index}`));
  const secrets = Array.from({ length: SECRETS }, (_, index): Change => {
    const name = `secret-${index}`;
    const value = new Plaintext(newVendorKey());
    agents.push(withGrant(agents.shift() as (typeof agents)[number], name));
    const own = {
      name,
      hosts: [`api.${name}.test`],
      upstreamCa: undefined,
      versions: [vault.sealVersion(name, 1, value)],
    };
    return { kind: 'secret', put: { ...(model as Secret), ...own } };
  });
  await vault.commit([...secrets, ...agents.map((put): Change => ({ kind: 'agent', put }))]);
  await vault.close();
}
