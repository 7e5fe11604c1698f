import type { TextFile } from '../source/text-file.ts';

/** A value as a file gives it. */
export interface Literal {
  readonly file: TextFile;
  /** With escapes undone. */
  readonly text: string;
  /** Inside any quotes. */
  readonly start: number;
  /** Absent where other text cannot simply take its place, as in a YAML block. */
  readonly end: number | undefined;
}

/** JSON and YAML in one shape. A list's keys are its indexes. A key that is given twice is kept twice. */
export interface Tree extends Literal {
  readonly kind: 'string' | 'scalar' | 'map' | 'list';
  readonly entries: readonly (readonly [key: string, value: Tree])[];
}

export const MAX_NESTING = 100;

/** It carries no text from the file, since parsers quote what they choke on and that may be a key. */
export class SyntaxFault extends Error {
  constructor(
    message: string,
    readonly offset = 0,
  ) {
    super(message);
  }
}

export const LONGEST_NAME = 256;

/** A name is repeated in everything that is found under it. */
export const shortened = (name: string): string => name.slice(0, LONGEST_NAME);

const indexes = new WeakMap<Tree, Map<string, Tree>>();

function childOf(tree: Tree, key: string): Tree | undefined {
  if (tree.entries.length <= 16) return tree.entries.findLast(([own]) => own === key)?.[1];
  if (!indexes.has(tree)) indexes.set(tree, new Map(tree.entries));
  return indexes.get(tree)?.get(key);
}

export const at = (tree: Tree | undefined, ...keys: string[]): Tree | undefined =>
  keys.reduce((node, key) => node && childOf(node, key), tree);

export function textAt(tree: Tree | undefined, ...keys: string[]): string | undefined {
  const node = at(tree, ...keys);
  return node?.kind === 'string' ? node.text : undefined;
}

/** A string, or the strings of a list. */
export const stringsOf = (tree: Tree | undefined): Tree[] =>
  (tree?.kind === 'list' ? tree.entries.map(([, item]) => item) : tree ? [tree] : []).filter(
    ({ kind }) => kind === 'string',
  );

/** A stretch of a value. It can be replaced only if the text around it is written with no escapes. */
export function partOf({ file, text, start, end }: Literal, from: number, to: number = text.length): Literal {
  const [before, after] = [text.slice(0, from), text.slice(to)];
  const exact = end !== undefined && file.text.startsWith(before, start) && file.text.endsWith(after, end);
  return {
    file,
    text: text.slice(from, to),
    start: exact ? start + from : start,
    end: exact ? end - after.length : undefined,
  };
}
