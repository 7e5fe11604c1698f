import { codeOf } from '../../errors.ts';
import type { Cli } from '../command.ts';

/** Makes the agent if it is new, as `connect --agent` does. */
export async function grant(agent: string, secret: string, { call }: Cli): Promise<void> {
  await call('agent.add', { agent }).catch((error) => codeOf(error) === 'agent_exists' || Promise.reject(error));
  await call('agent.grant', { agent, secret });
}
