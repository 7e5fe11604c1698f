import { parse, type ValueNode } from '@humanwhocodes/momoa';
import type { TextFile } from '../source/text-file.ts';
import { MAX_NESTING, SyntaxFault, shortened, type Tree } from './tree.ts';

const TOO_DEEP = `it is nested over ${MAX_NESTING} deep`;

function toTree(node: ValueNode, file: TextFile, depth: number): Tree {
  const [start, end] = [node.loc.start.offset, node.loc.end.offset];
  if (depth > MAX_NESTING) throw new SyntaxFault(TOO_DEEP, start);
  const bare = { file, start, end: undefined, text: '', entries: [] };
  const child = (value: ValueNode): Tree => toTree(value, file, depth + 1);
  switch (node.type) {
    case 'String':
      return { ...bare, kind: 'string', text: node.value, start: start + 1, end: end - 1 };
    case 'Array':
      return { ...bare, kind: 'list', entries: node.elements.map(({ value }, index) => [`${index}`, child(value)]) };
    case 'Object':
      return {
        ...bare,
        kind: 'map',
        entries: node.members.map(({ name, value }) => [
          shortened(name.type === 'String' ? name.value : name.name),
          child(value),
        ]),
      };
    default:
      return { ...bare, kind: 'scalar', text: file.text.slice(start, end) };
  }
}

/** As JSON5, which takes in plain JSON, comments, trailing commas and a byte order mark. */
export function parseJson(file: TextFile): Tree {
  try {
    return toTree(parse(file.text, { mode: 'json5' }).body, file, 0);
  } catch (error) {
    if (error instanceof SyntaxFault) throw error;
    if (error instanceof RangeError) throw new SyntaxFault(TOO_DEEP);
    throw new SyntaxFault('it is not valid JSON', (error as { offset?: number }).offset);
  }
}
