import { TOKEN_PATTERNS } from '../catalog/catalog.ts';
import { parsePlaceholder } from '../inject/placeholders.ts';
import { TokenFormats } from '../redact/token-formats.ts';

/** `other` is a switch, a number or a file's path. */
export type ValueKind = 'empty' | 'placeholder' | 'reference' | 'dummy' | 'other' | 'real';

export const TOKEN_FORMATS = new TokenFormats(TOKEN_PATTERNS);

/** `${VAR}`, `${VAR:-}`, `${env:VAR}`, `{env:VAR}`, `$VAR` and `%VAR%`. */
const VARIABLE =
  /\$\{(?:env:)?([A-Za-z_]\w{0,127})(?::?-[^{}]{0,4096})?\}|\{env:(\w{1,128})\}|^\$([A-Z_][A-Z\d_]*)$|^%(\w+)%$/g;
const REFERENCE = /\$\{|\$\(|\{\{|\{(env|file):|^\$[A-Za-z_]\w*$|^%\w+%$|^(file|enc|op|vault|keychain|secret|env):/;

const DUMMY_WORD =
  /(^| )(your\w*|my|here|example|sample|dummy|fake|test|demo|todo|tbd|replace\w*|change\w*|insert|paste|enter|redacted|placeholder|not|none|unused|optional|required|key\d?|token|secret|password|pass|x{2,}|abc(123)?|foo)( |$)/;
const FILLER = /x{6}|X{6}|0{12}|EXAMPLE|[Ee]xample|YOUR|[Yy]our[A-Z]|[Pp]laceholder|PLACEHOLDER/;
const SCHEME = /^(bearer|token|basic|bot|key|apikey|api-key|sentry-bearer) +/i;

/** How much of a header's value is its scheme, such as `Bearer `. */
export const schemeLength = (text: string): number => SCHEME.exec(text)?.[0].length ?? 0;

export const variablesIn = (text: string): string[] =>
  Array.from(text.matchAll(VARIABLE), (match) => match.findLast((group) => group !== undefined) as string);

const runsOf = (text: string): string[] => text.slice(0, 16_384).match(/[A-Za-z\d]+/g) ?? [];

/** Whether it has a stretch that nobody would type as a stand-in. */
const hasLongRun = (text: string): boolean => runsOf(text).some((run) => run.length >= 16 && !FILLER.test(run));

/** Stricter, for text in which nothing else says that this is a key. */
export const looksRandom = (text: string): boolean =>
  kindOf(text) === 'real' &&
  // An Ethereum address, which is often called a token.
  !/^0x[\da-f]{40}$/i.test(text) &&
  (runsOf(text).some((run) => run.length >= 16 && /\d\D+\d/.test(run) && !/01234|12345|abcde/i.test(run)) ||
    /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(text));

export function kindOf(text: string): ValueKind {
  if (text.trim() === '') return 'empty';
  if (REFERENCE.test(text)) return 'reference';
  if (parsePlaceholder(text)) return 'placeholder';
  if (
    /^(true|false|null|yes|no|on|off|\d{1,7})$|^(~|\.{1,2})\/|^[A-Z]:\\|^\/[\w./ -]+\.\w{2,5}$|^\/(\w*[a-z]{3}\/){2}/i.test(
      text,
    )
  )
    return 'other';
  if (/^<.*>$|^\[.*\]$|^\{\w+\}$|\.\.\.|…|\*\*\*|<[\w -]+>/.test(text.slice(0, 4096))) return 'dummy';
  if (hasLongRun(text)) return 'real';
  const worded = DUMMY_WORD.test(runsOf(text).join(' ').toLowerCase());
  return worded || FILLER.test(text) || /^[A-Z]+(_[A-Z]+)+$|^\P{ASCII}+$/u.test(text) ? 'dummy' : 'real';
}

/** Whether text that has a token's shape is one, and not an example or a name such as `sk-learn-style-models`. */
export const isRealToken = (token: string): boolean =>
  kindOf(token) === 'real' &&
  (hasLongRun(token) || /\d/.test(token.slice(token.search(/[-_]/) + 1).replace(/api\d\d|v\d/, '')));

/** The tokens in a value that their shape alone gives away. */
export const tokensIn = (text: string): string[] =>
  TOKEN_FORMATS.find(text)
    .map(({ start, end }) => text.slice(start, end))
    .filter((token) => hasOwnShape(token) && isRealToken(token));

/** As against one that was found by the words before it. */
export const hasOwnShape = (token: string): boolean => TOKEN_FORMATS.find(token).some(({ start }) => start === 0);
