import { readFile, stat } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import * as z from 'zod';
import type { SourceKind } from '../kind.ts';
import { cacheSecondsSchema, MAX_STORED_BYTES, storedValue } from './stored-value.ts';

const settings = z.strictObject({
  kind: z.literal('file'),
  path: z.string().refine(isAbsolute, 'must be an absolute path'),
  cacheSeconds: cacheSecondsSchema,
});

/** A file that something else keeps up to date, such as a mounted Kubernetes secret. */
export const file: SourceKind<z.output<typeof settings>> = {
  settings,
  localOnly: true,
  async obtain({ settings: { path, cacheSeconds } }) {
    const stats = await stat(path);
    // Reading a pipe or a device could wait forever.
    if (!stats.isFile() || stats.size > MAX_STORED_BYTES) throw new Error(`${path} is not a small, regular file`);
    return storedValue(await readFile(path), cacheSeconds);
  },
};
