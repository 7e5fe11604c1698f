import { watch } from 'node:fs';
import { STANDIN, start } from './cli.ts';

/**
 * Runs Node, and kills it with SIGKILL at the `count`th change to a file in its home. Counting changes spreads
 * the kills over the writes on a machine of any speed. `changes` is how many were seen.
 */
export async function nodeKilledAt(count, args, options) {
  let changes = 0;
  const watcher = watch(options.env.STANDIN_HOME, () => ++changes === count && command.child.kill('SIGKILL'));
  const command = start(process.execPath, args, options);
  return { ...(await command.exited.finally(() => watcher.close())), changes };
}

/** The same for the built command. */
export const killedAt = (count, args, options) => nodeKilledAt(count, [STANDIN, ...args], options);
