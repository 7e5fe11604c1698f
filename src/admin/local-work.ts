import { ignoreError, invalid, messageOf } from '../errors.ts';
import { findHome, type Home } from '../home.ts';
import { callAdmin } from './client.ts';
import type { InputOf } from './perform.ts';

/** With STANDIN_URL set, the operator means another vault than the one that the command would reach. */
export function localHome(env: NodeJS.ProcessEnv): Home {
  if (!env.STANDIN_URL) return findHome(env);
  throw invalid(
    'local_only',
    'This command needs the master key, so it cannot be done through STANDIN_URL.',
    'Run it on the machine that holds the vault, with STANDIN_URL unset.',
  );
}

/** Does `work` once it is on the audit trail. `envAfter` is what opens the vault when the work has succeeded. */
export async function onRecord(
  env: NodeJS.ProcessEnv,
  entry: InputOf<'local.begin'>,
  work: () => unknown,
  envAfter: NodeJS.ProcessEnv = env,
): Promise<void> {
  const { id } = await callAdmin(env, 'local.begin', entry);
  // A record with no outcome reads as interrupted. What became of the work is still what the operator must hear.
  try {
    await work();
  } catch (error) {
    await callAdmin(env, 'local.end', { id, failure: messageOf(error) }).catch(ignoreError);
    throw error;
  }
  await callAdmin(envAfter, 'local.end', { id }).catch(ignoreError);
}
