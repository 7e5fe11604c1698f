import { MAX_JSON_DEPTH, stringEnd } from '../policy/json-outline.ts';
import { percentDecode } from '../redact/escapes.ts';
import type { ByteString } from '../redact/plaintext.ts';

/** A named value in a query, a form or a JSON text, with its position, so that a swap changes no other byte. */
export interface Field {
  /** Decoded, in the letter case it was sent in. Nested JSON names are joined by dots. */
  readonly name: string;
  /** `undefined` for a JSON value that is not a string. */
  readonly value: ByteString | undefined;
  readonly start: number;
  readonly end: number;
}

export const formDecode = (text: ByteString): ByteString =>
  /[%+]/.test(text) ? percentDecode(text.replaceAll('+', ' ')) : text;

/** `wanted` is in lower case, and matches a name in any. */
export function formFields(text: ByteString, wanted: ReadonlySet<string>): Field[] {
  const fields: Field[] = [];
  for (let from = 0; from < text.length;) {
    const ampersand = text.indexOf('&', from);
    const end = ampersand < 0 ? text.length : ampersand;
    const equals = text.slice(from, end).indexOf('=');
    const name = equals < 0 ? '' : formDecode(text.slice(from, from + equals));
    const start = from + equals + 1;
    if (wanted.has(name.toLowerCase())) fields.push({ name, value: formDecode(text.slice(start, end)), start, end });
    from = end + 1;
  }
  return fields;
}

/**
 * Every occurrence of the wanted fields, repeated names included: `JSON.parse` would keep the last, and a server
 * might keep the first. `undefined` if the text is not JSON, or is nested too deeply.
 */
export function jsonFields(text: ByteString, wanted: ReadonlySet<string>): Field[] | undefined {
  try {
    const fields = scanJson(text, wanted);
    JSON.parse(text.replace(/^\xef\xbb\xbf/, ''));
    return fields;
  } catch {
    return undefined;
  }
}

function scanJson(text: ByteString, wanted: ReadonlySet<string>): Field[] {
  const parents = new Set([...wanted].flatMap(parentsOf));
  const fields: Field[] = [];
  /** For each open object, what the names in it start with. `undefined` where no wanted field can lie. */
  const prefixes: (string | undefined)[] = [];
  let inner: string | undefined = '';
  const token = /["{}[\]]/g;
  const colon = /\s*:\s*/y;
  for (let hit = token.exec(text); hit; hit = token.exec(text)) {
    if (hit[0] === '{' || hit[0] === '[') {
      prefixes.push(hit[0] === '{' ? inner : undefined);
      inner = undefined;
      if (prefixes.length > MAX_JSON_DEPTH) throw new RangeError('nested too deeply');
    } else if (hit[0] !== '"') prefixes.pop();
    else {
      token.lastIndex = colon.lastIndex = stringEnd(text, hit.index);
      const prefix = prefixes.at(-1);
      if (prefix === undefined || !colon.test(text)) continue;
      const key: string = JSON.parse(text.slice(hit.index, token.lastIndex));
      // To a server, `{"auth.token": …}` is another field than `{"auth": {"token": …}}`, and may be content.
      if (key.includes('.')) continue;
      const name = prefix + key;
      const start = colon.lastIndex;
      if (text[start] === '{' && parents.has(name.toLowerCase())) inner = `${name}.`;
      if (!wanted.has(name.toLowerCase()) || text.startsWith('null', start)) continue;
      const end = text[start] === '"' ? stringEnd(text, start) : start;
      fields.push({ name, value: end > start ? JSON.parse(text.slice(start, end)) : undefined, start, end });
    }
  }
  return fields;
}

/** `a` and `a.b`, for `a.b.c`. */
const parentsOf = (name: string): string[] => [...name.matchAll(/\./g)].map(({ index }) => name.slice(0, index));
