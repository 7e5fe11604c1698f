import { positiveInteger } from '../command.ts';
import { findProgram, wordsOf } from './command-words.ts';
import type { Connector } from './connector.ts';
import { required } from './required.ts';
import { CACHE } from './shared-flags.ts';

interface Flags {
  command?: string;
  commandTimeout?: number;
  cache?: number;
}

export const command: Connector<Flags> = {
  kind: 'command',
  flags: [
    { usage: '--command <line>', help: 'a program that prints the value, and its arguments' },
    { usage: '--command-timeout <seconds>', help: 'how long it may take (default: 20)', parse: positiveInteger },
    CACHE,
  ],
  source(kind, flags, _subject, { env }, old) {
    const [name, ...args] = flags.command === undefined ? [] : wordsOf(flags.command);
    return {
      kind,
      program: name === undefined ? required(old?.program, '--command', kind) : findProgram(name, env.PATH),
      args: name === undefined ? old?.args : args,
      timeoutSeconds: flags.commandTimeout ?? old?.timeoutSeconds,
      cacheSeconds: flags.cache ?? old?.cacheSeconds,
    };
  },
};
