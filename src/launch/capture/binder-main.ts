/**
 * The only process in a sandbox's network that may bind low ports. It opens each socket that `standin run` asks for,
 * hands it over and closes its own copy, so it never reads a byte that the agent sent.
 */
import { codeOf } from '../../errors.ts';
import { RELAYED_SIGNALS } from '../process/protocol.ts';
import { LOCAL_BINDER } from './binder.ts';
import type { BindReply, BindRequest } from './remote-binder.ts';

// It shares the command's process group. Left unhandled, SIGUSR1 would open Node's debugger in the agent's network.
for (const signal of RELAYED_SIGNALS) process.on(signal, () => {});
process.on('disconnect', () => process.exit());

process.on('message', async ({ id, kind, at }: BindRequest) => {
  try {
    const socket = await LOCAL_BINDER[kind](at);
    process.send?.({ id } satisfies BindReply, socket, undefined, () => socket.close());
  } catch (error) {
    process.send?.({ id, error: codeOf(error) ?? 'unknown error' } satisfies BindReply);
  }
});
