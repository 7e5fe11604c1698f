import { resolve } from 'node:path';
import { positiveInteger } from '../command.ts';
import type { Connector } from './connector.ts';
import { required } from './required.ts';

interface Flags {
  file?: string;
  cache?: number;
}

export const stores: Connector<Flags> = {
  kinds: ['file'],
  addFlags(command) {
    command
      .option('--file <path>', 'kind file: where the value is')
      .option(
        '--cache <seconds>',
        'outside stores: how long a value is used before it is read again (default: 60)',
        positiveInteger,
      );
  },
  source: (kind, { file, cache }, _subject, _cli, old) => ({
    kind,
    path: file === undefined ? required(old?.path, '--file', kind) : resolve(file),
    cacheSeconds: cache ?? old?.cacheSeconds,
  }),
};
