/** What the name of a variable, header or config key says about its value. */
import { shortened } from './syntax/tree.ts';

/** As prose writes one. */
export const VARIABLE_NAME = /\b[A-Z][A-Z\d]{0,31}(?:_[A-Z\d]{1,32}){1,8}\b/g;

export const wordsOf = (name: string): string[] =>
  shortened(name)
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .match(/[\p{L}\d]+/gu) ?? [];

const CREDENTIAL =
  /(token|secret|passw(or)?d|passphrase|credentials?|(api|access|private|secret) ?keys?|authorization|(^| )(key|pat|auth|bearer|jwt|pass|pwd|nsec))( (\d+|value|header|b64|base64|json|prod|dev|live|test|staging))?$/;

/** Keys and tokens of other kinds, and switches about credentials. */
const HARMLESS =
  /^pwd$|^(use|enable|disable|skip|require|allow|no|is|has|max|min|num|show)\b.* |\b(public|publishable|pub|anon|site|project|space|cache|sort|partition|primary|foreign|idempotency|session|issue|object|routing|row|hot|main|s3|storage|team|org|workspace|translation) key$|\b(page|next|continuation|sync|cancel|cancellation|csrf|eos|bos|pad|stop|per|design) token$/;

/** By whole words, and by the last of them: `X-Api-Key` and `GH_PAT`, but not `MAX_TOKENS` or `TOKEN_URL`. */
export function namesCredential(name: string): boolean {
  const words = wordsOf(name).join(' ');
  return CREDENTIAL.test(words) && !HARMLESS.test(words);
}

export const namesAddress = (name: string): boolean =>
  /(url|uri|host|hostname|endpoint|api base|homeserver|domain)$/.test(wordsOf(name).join(' ')) &&
  !/redirect|callback|webhook|proxy|docs?(\b|_)|console|dashboard|home_?page|auth(orize)?_?url|token_?url/i.test(name);

const COMMON_WORDS = new Set(
  `api apikey key keys token secret access personal pat auth authorization bearer bot credential credentials password
   mcp server remote official oauth x url uri base host hostname endpoint domain service integration the your`.split(
    /\s+/,
  ),
);

/** What is left to tell whose it is: `bravesearch` of `BRAVE_SEARCH_API_KEY`, and nothing of `API_TOKEN`. */
export const stemOf = (name: string): string =>
  wordsOf(name)
    .filter((word) => !COMMON_WORDS.has(word))
    .join('');

/** Why Standin cannot take a credential over from a package, for good or without the operator's own flags. */
export interface Obstacle {
  readonly swappable: boolean;
  readonly reason: string;
}

const never = (reason: string): Obstacle => ({ swappable: false, reason });

const INBOUND = never('It is checked on requests that come in, so it is never sent.');
export const NOT_HTTP = never('It is not sent over HTTPS.');
export const AWS_KEY: Obstacle = { swappable: true, reason: 'It signs requests. Connect it with --kind aws.' };
const LOCAL_KEY = never('It signs or decrypts inside the agent, so it is never sent.');

/** Matched against a name's words, with those of the config keys above it. */
const OBSTACLES: readonly (readonly [RegExp, Obstacle])[] = [
  [/\baws (secret access key|access key id|session token)$/, AWS_KEY],
  [/\bgithub app private key$/, { swappable: true, reason: 'It mints tokens. Connect it with --kind github-app.' }],
  [/\b(nostr|nsec|mnemonic|wallet)\b|(private|signing|ssh|encrypt(ion)?|crypto) ?(key|secret)$|passphrase$/, LOCAL_KEY],
  [/\b(jwt|session|cookie|nextauth) secret( key)?$/, LOCAL_KEY],
  [
    /^(\w+claw |clawdbot |moltbot )?(gateway|hooks) (auth )?(token|password)$|\b(webhook|channel|verification|verify) (secret|token)$/,
    INBOUND,
  ],
  [/^channels?( list)? pico (settings )?token$/, INBOUND],
  [
    /\b(irc|imap|smtp|postgres(ql)?|pg|mysql|mongo(db)?|redis|db|database|ssh|ldap)\b.*pass(word)?$|^pgpassword$/,
    NOT_HTTP,
  ],
  [
    /\b(client|app|consumer) secret$|\brefresh token$/,
    { swappable: true, reason: 'It is traded for a token. Connect it with --kind oauth2, or with --body-field.' },
  ],
  [/pass(word|wd)?$/, { swappable: true, reason: 'A password can be swapped only in Basic auth or a named field.' }],
];

export function obstacleOf(name: string): Obstacle | undefined {
  const words = wordsOf(name).join(' ');
  return OBSTACLES.find(([pattern]) => pattern.test(words))?.[1];
}
