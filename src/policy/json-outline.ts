/** Where one member of an object, or one item of an array, has its value. */
export interface Child {
  /** Decoded. Absent in an array. */
  readonly key: string | undefined;
  readonly start: number;
  readonly end: number;
}

/** More than servers take. Parsing 8 MiB of brackets would cost seconds and most of a gigabyte. */
export const MAX_JSON_DEPTH = 1000;

/** Where the text's one value starts. Throws unless it is JSON. */
export function rootOf(text: string): number {
  let depth = 0;
  const token = /["{}[\]]/g;
  for (let hit = token.exec(text); hit; hit = token.exec(text)) {
    if (hit[0] === '"') token.lastIndex = stringEnd(text, hit.index);
    else depth += hit[0] === '{' || hit[0] === '[' ? 1 : -1;
    if (depth > MAX_JSON_DEPTH) throw new RangeError('nested too deeply');
  }
  JSON.parse(text);
  return text.search(/\S/);
}

/**
 * The children of the object or array that opens at `open`, in a text that `rootOf` has accepted. Unlike `JSON.parse`
 * this shows a repeated key, and lets a caller cut a child out without touching another byte.
 */
export function* childrenOf(text: string, open: number): Generator<Child> {
  const token = /["{}[\],:]/g;
  token.lastIndex = open + 1;
  let depth = 0;
  let from = open + 1;
  let key: string | undefined;
  for (let hit = token.exec(text); hit && depth >= 0; hit = token.exec(text)) {
    const [mark] = hit;
    if (mark === '"') token.lastIndex = stringEnd(text, hit.index);
    else if (mark === '{' || mark === '[') depth++;
    else if (mark === '}' || mark === ']') depth--;
    if (depth > 0 || (depth === 0 && mark !== ',' && mark !== ':')) continue;
    const piece = text.slice(from, hit.index);
    const indent = piece.search(/\S/);
    if (mark === ':') key = JSON.parse(piece);
    else if (indent >= 0) yield { key, start: from + indent, end: hit.index };
    from = hit.index + 1;
  }
}

/** The child's value, if that is a string. */
export const stringAt = (text: string, child: Child | undefined): string | undefined =>
  child && text[child.start] === '"' ? JSON.parse(text.slice(child.start, child.end)) : undefined;

/** Just past the closing quote of the string that opens at `start`. */
export function stringEnd(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}
