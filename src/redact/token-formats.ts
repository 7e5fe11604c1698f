import type { Match } from './matcher.ts';
import { type ByteString, maskOf } from './plaintext.ts';

/** Not in the middle of a word, where `\n` and `%20` in a log line count as spaces. */
const WORD_START = String.raw`(?<!(?<!\\|%[\dA-F])[\w-])`;
const opening = (prefix: string): string => `${prefix}(?<=${WORD_START}${prefix})`;

/**
 * Credentials that can be told by their shape. The catalog adds each service's own.
 * Counts have an upper bound, because V8 runs out of stack on `{16,}` and a run of some megabytes.
 */
const COMMON_FORMATS = [
  String.raw`standin_(?:agent|admin|local)_[\da-f]{48}`,
  String.raw`${opening('sk-')}[\w-]{16,16384}`,
  String.raw`[sr]k_(?:live|test)_\w{16,16384}`,
  String.raw`gh[pousr]_\w{20,16384}`,
  String.raw`github_pat_\w{20,16384}`,
  String.raw`glpat-[\w.-]{20,16384}`,
  String.raw`x(?:ox[a-z]|app)-[\w-]{10,16384}`,
  String.raw`(?:AKIA|ASIA)[A-Z\d]{16}`,
  String.raw`AIza[\w-]{35}`,
  String.raw`ya29\.[\w.-]{20,16384}`,
  String.raw`(?:npm|hf)_[A-Za-z\d]{30,16384}`,
  String.raw`${opening('eyJ')}[\w-]{8,16384}\.[\w-]{8,16384}\.[\w-]{8,16384}`,
  String.raw`-----BEGIN [A-Z ]{0,32}PRIVATE KEY-----[\w+/=\s\\]*(?:-----END [A-Z ]{0,32}PRIVATE KEY-----)?`,
];

/** Credentials that can be told by what stands before them: an auth header, a URL's user, a query key. */
const IN_CONTEXT =
  /((?:authorization\\?["']?[:=] ?\\?["']?(?:bearer|basic|token|bot)|bearer(?= [\w.~+/=-]{20})) |(?:x-)?api-?key\\?["']?: ?\\?["']?|:\/\/[^\s/:@"]{0,64}:(?=[^\s/@"]{1,256}@)|[?&](?:[\w-]{0,32}(?:token|secret|password|signature|credential|api[_-]?key)|key|sig|code)=)([^\s&@"'\\*,;<>]{8,16384})/gi;

const PLACEHOLDER = /^(?:[\w.:-]{0,32}placeholder(?:-[\w.-]{1,64})?|\$\{\w+\})$/;

export class TokenFormats {
  readonly #shapes: RegExp;

  constructor(more: readonly string[] = []) {
    this.#shapes = new RegExp(`()(${[...COMMON_FORMATS, ...more].join('|')})`, 'g');
  }

  find(text: ByteString): Match[] {
    const matches: Match[] = [];
    for (const pattern of [this.#shapes, IN_CONTEXT]) {
      for (let hit = pattern.exec(text); hit; hit = pattern.exec(text)) {
        const token = hit[2] as string;
        const end = pattern.lastIndex;
        if (!PLACEHOLDER.test(token)) matches.push({ start: end - token.length, end, owner: '', mask: maskOf(token) });
      }
    }
    return matches;
  }
}
