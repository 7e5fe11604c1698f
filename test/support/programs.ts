import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** `npm test` needs only Node, so a test that runs another program skips without it. */
export const installed = (program) =>
  (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
