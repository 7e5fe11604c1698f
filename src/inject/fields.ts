import { percentDecode } from '../redact/escapes.ts';
import type { ByteString } from '../redact/plaintext.ts';

/** A named value in a query, a form or a JSON text, with its position, so that a swap changes no other byte. */
export interface Field {
  /** Decoded and in lower case. Nested JSON names are joined by dots. */
  readonly name: string;
  /** `undefined` for a JSON value that is not a string. */
  readonly value: ByteString | undefined;
  readonly start: number;
  readonly end: number;
}

const formDecode = (text: ByteString): ByteString => percentDecode(text.replaceAll('+', ' '));

export function formFields(text: ByteString, wanted: ReadonlySet<string>): Field[] {
  const fields: Field[] = [];
  for (let from = 0; from < text.length; ) {
    const ampersand = text.indexOf('&', from);
    const end = ampersand < 0 ? text.length : ampersand;
    const equals = text.slice(from, end).indexOf('=');
    const name = equals < 0 ? '' : formDecode(text.slice(from, from + equals)).toLowerCase();
    const start = from + equals + 1;
    if (wanted.has(name)) fields.push({ name, value: formDecode(text.slice(start, end)), start, end });
    from = end + 1;
  }
  return fields;
}

/**
 * Every occurrence of the wanted fields, repeated names included: `JSON.parse` would keep the last, and a server
 * might keep the first. `undefined` if the text is not JSON.
 */
export function jsonFields(text: ByteString, wanted: ReadonlySet<string>): Field[] | undefined {
  try {
    JSON.parse(text.replace(/^\xef\xbb\xbf/, ''));
  } catch {
    return undefined;
  }
  const deepest = Math.max(...[...wanted].map((name) => name.split('.').length));
  const fields: Field[] = [];
  /** The current key of each open object; an array has none. */
  const keys: string[] = [];
  const token = /["{}[\]]/g;
  const colon = /\s*:\s*/y;
  for (let hit = token.exec(text); hit; hit = token.exec(text)) {
    if (hit[0] === '{' || hit[0] === '[') keys.push('[]');
    else if (hit[0] !== '"') keys.pop();
    else {
      token.lastIndex = colon.lastIndex = stringEnd(text, hit.index);
      if (keys.length > deepest || !colon.test(text)) continue;
      keys[keys.length - 1] = JSON.parse(text.slice(hit.index, token.lastIndex)).toLowerCase();
      const name = keys.join('.');
      const start = colon.lastIndex;
      if (!wanted.has(name) || text.startsWith('null', start)) continue;
      const end = text[start] === '"' ? stringEnd(text, start) : start;
      fields.push({ name, value: end > start ? JSON.parse(text.slice(start, end)) : undefined, start, end });
    }
  }
  return fields;
}

/** Just past the closing quote of the string that opens at `start`, in valid JSON. */
function stringEnd(text: ByteString, start: number): number {
  let at = start + 1;
  while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}
