import type { ByteString } from '../redact/plaintext.ts';
import { type Child, childrenOf, rootOf } from './json-outline.ts';
import { Illegible } from './mcp.ts';

/** Tools and their members together. Some kilobytes of gzip can hold millions, and each takes a step to look at. */
const MAX_LISTED = 100_000;
/** The key `tools`, or an escape that could be part of it. */
const MAY_LIST = /"tools"|\\u00[67]/;

/**
 * A server's message without the tools that are `hidden`. All else in it, and any other text, stays byte for byte.
 * Throws `Illegible` if it has too many parts.
 */
export function withoutTools(bytes: ByteString, hidden: (tool: string) => boolean): ByteString {
  if (!MAY_LIST.test(bytes)) return bytes;
  let root: number;
  try {
    root = rootOf(bytes);
  } catch {
    return bytes;
  }
  let seen = 0;
  const partsOf = (open: number): Child[] =>
    Array.from(childrenOf(bytes, open), (child) => {
      if (++seen > MAX_LISTED) throw new Illegible(`its list of tools has over ${MAX_LISTED} parts`);
      return child;
    });
  const under = (start: number | undefined, name: string): Child | undefined =>
    start !== undefined && bytes[start] === '{' ? partsOf(start).findLast(({ key }) => key === name) : undefined;
  const isShown = ({ start }: Child): boolean => {
    const name = under(start, 'name');
    if (!name || bytes[name.start] !== '"') return true;
    return !hidden(JSON.parse(Buffer.from(bytes.slice(name.start, name.end), 'latin1').toString()));
  };
  let result = '';
  let from = 0;
  for (const message of bytes[root] === '[' ? partsOf(root) : [{ start: root }]) {
    const list = under(under(message.start, 'result')?.start, 'tools');
    if (!list || bytes[list.start] !== '[') continue;
    const tools = partsOf(list.start);
    const shown = tools.filter(isShown);
    if (shown.length === tools.length) continue;
    result += `${bytes.slice(from, list.start)}[${shown.map(({ start, end }) => bytes.slice(start, end)).join(',')}]`;
    from = list.end;
  }
  return result + bytes.slice(from);
}
