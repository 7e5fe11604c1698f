import { hostPattern, isLoopbackName } from '../../policy/hosts.ts';
import { destinationOf } from '../addresses.ts';
import type { Contents, Setting } from '../model.ts';
import { namesCredential } from '../names.ts';
import { LIMITS, tooLarge } from '../source/entry.ts';
import type { TextFile } from '../source/text-file.ts';
import { type Literal, LONGEST_NAME, partOf } from '../syntax/tree.ts';
import { hasOwnShape, isRealToken, kindOf, looksRandom, schemeLength, TOKEN_FORMATS, tokensIn } from '../values.ts';
import type { Hit } from './findings.ts';
import { NANOCLAW } from './rules.ts';

/** `API_KEY="…"`, `token: …` and `--token …`, in any language. The name is then read backwards from here. */
const ASSIGNED =
  /(?:key|token|secret|password|passwd|_pat)(["']?\]?(?: ?[:=] ?| )["']?)([\w+/=.~-]{16,512})(?![\w+/=.~(-])/gi;

/** Many are meant to be public, such as a web app's anonymous key. */
const isJwt = (token: string): boolean => token.startsWith('eyJ');

const known = (spot: Hit['spot'], value: string): Hit => ({
  rule: 'known-format',
  spot,
  value,
  message: 'This has the format of a credential.',
});

/** Every file, whatever its format. */
function* checkText(file: TextFile): Generator<Hit> {
  const inline = (start: number, value: string): Hit => ({
    rule: 'inline-credential',
    spot: { file, start },
    value,
    message: 'This is used as a credential, and does not look like an example.',
  });
  for (const { start, end } of TOKEN_FORMATS.find(file.text)) {
    const token = file.text.slice(start, end);
    if (hasOwnShape(token) && !isJwt(token)) {
      if (isRealToken(token)) yield known({ file, start }, token);
    } else if (looksRandom(token)) yield inline(start, token);
  }
  for (const { 0: whole, 1: between = '', 2: value = '', index } of file.text.matchAll(ASSIGNED)) {
    const start = index + whole.length - value.length;
    if (!looksRandom(value) || tokensIn(value).length > 0) continue;
    const name = /[\w-]*$/.exec(file.text.slice(Math.max(0, index - 64), start - between.length))?.[0] ?? '';
    // A bare `key` is more often a map's.
    if (namesCredential(name) && !/^key$/i.test(name) && (/[:=]/.test(between) || name.startsWith('--')))
      yield inline(start, value);
  }
}

function checkSetting({ key, value: written, server }: Setting, strict: boolean): Hit | undefined {
  if (written.text === 'placeholder') return undefined;
  const spot = partOf(written, schemeLength(written.text));
  const value = spot.text;
  const kind = kindOf(value);
  // Escapes can hide a token from the check of the text.
  const token = tokensIn(value).find((own) => !isJwt(own));
  if (token) return known(spot, token);
  const registry = server === 'plugin' || (strict && server === 'portable');
  if (server && NANOCLAW.valuePrefixes.test(value) && (registry || kind === 'real')) return known(spot, value);

  const warn = (message: string): Hit => ({
    rule: 'not-placeholder',
    spot,
    message,
    value: kind === 'real' ? value : undefined,
  });
  if (registry && 'kind' in written && written.kind !== 'string') return warn(`${key} is not a string.`);
  if (namesCredential(key) && kind !== 'other') {
    // Outside a plugin, a reference is a sound way to keep a key out of a file, and a dummy is only an example.
    const isLiteral = (kind === 'real' && !/^\w+:\/\//.test(value)) || (server && kind === 'dummy');
    if (server === 'plugin' || isLiteral) return warn(`${key} names a credential, and is not exactly "placeholder".`);
  }
  // The part of a name that was cut off could be anything.
  if (registry && (NANOCLAW.keyParts.test(key) || key.length >= LONGEST_NAME))
    return warn(`NanoClaw takes ${key} for a credential, and it is not exactly "placeholder".`);
  return undefined;
}

function checkUrl(spot: Literal): Hit | undefined {
  if (!/^\s*(http|ws):/i.test(spot.text)) return undefined;
  const [authority] = destinationOf(spot.text.replace(/:\$\{[^{}]*\}/, '')).hosts ?? [];
  // With a blank for its host, nothing says that it is remote.
  if (!authority && kindOf(spot.text) === 'reference') return undefined;
  const host = authority && hostPattern(authority).host;
  if (host && (isLoopbackName(host) || host === '0.0.0.0')) return undefined;
  return {
    rule: 'insecure-url',
    spot,
    message: `The MCP server at ${authority ?? 'this URL'} is not reached over HTTPS.`,
  };
}

/** By shape alone, errors first. */
export function checkPackage({ source, settings, urls, remarks }: Contents, strict: boolean): Hit[] {
  const hits = settings.flatMap((setting) => checkSetting(setting, strict) ?? []);
  for (const file of source.files)
    for (const hit of checkText(file))
      if (hits.push(hit) > LIMITS.mentions) throw tooLarge(`it has over ${LIMITS.mentions} findings`);
  return [
    ...hits.filter(({ rule }) => rule === 'known-format'),
    ...hits.filter(({ rule }) => rule !== 'known-format'),
    ...urls.flatMap((url) => checkUrl(url) ?? []),
    ...remarks.map(({ rule, spot, detail }) => ({
      rule,
      spot,
      message:
        rule === 'unreadable' ? `It could not be checked: ${detail}.` : `This is NanoClaw's older layout. ${detail}`,
    })),
  ];
}
