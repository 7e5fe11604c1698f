import { resolve } from 'node:path';
import type { Connector } from './connector.ts';
import { required } from './required.ts';
import { CACHE } from './shared-flags.ts';

interface Flags {
  file?: string;
  cache?: number;
}

export const file: Connector<Flags> = {
  kind: 'file',
  flags: [{ usage: '--file <path>', help: 'where the value is' }, CACHE],
  source: (kind, { file, cache }, _subject, _cli, old) => ({
    kind,
    path: file === undefined ? required(old?.path, '--file', kind) : resolve(file),
    cacheSeconds: cache ?? old?.cacheSeconds,
  }),
};
