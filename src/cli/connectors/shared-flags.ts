import { positiveInteger, repeatable } from '../command.ts';
import type { Flag } from './connector.ts';

export const TOKEN_URL: Flag = { usage: '--token-url <url>', help: 'where tokens are issued' };

export const SCOPE: Flag = { usage: '--scope <scope>', help: 'a scope to ask for; repeatable', parse: repeatable };

export const CACHE: Flag = {
  usage: '--cache <seconds>',
  help: 'how long a value is used before it is read again (default: 60)',
  parse: positiveInteger,
};
