import { isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import type { TextFile } from '../source/text-file.ts';
import { MAX_NESTING, SyntaxFault, shortened, type Tree } from './tree.ts';

const MAX_YAML_LENGTH = 256 * 1024;

/** A key may itself be a map, whose text would double with each level. */
const nameOf = (key: unknown): string => (isScalar(key) ? shortened(`${key.value}`) : '');

/** Aliases are not followed, so none can multiply the work. What they point to is read where it is written. */
function toTree(node: unknown, file: TextFile, depth: number): Tree {
  const [start = 0, end = 0] = (isNode(node) && node.range) || [];
  if (depth > MAX_NESTING) throw new SyntaxFault(`it is nested over ${MAX_NESTING} deep`, start);
  const bare = { file, start, end: undefined, text: '', entries: [] };
  const child = (value: unknown): Tree => toTree(value, file, depth + 1);
  if (isMap(node))
    return { ...bare, kind: 'map', entries: node.items.map(({ key, value }) => [nameOf(key), child(value)]) };
  if (isSeq(node))
    return { ...bare, kind: 'list', entries: node.items.map((item, index) => [`${index}`, child(item)]) };
  if (!isScalar(node) || typeof node.value !== 'string')
    return { ...bare, kind: 'scalar', text: isScalar(node) ? `${node.value}` : '' };
  if (node.type === 'PLAIN' && node.value.includes(':\u00a0'))
    throw new SyntaxFault('it has a no-break space after a colon, which YAML takes for text', start);
  const quote = node.type?.startsWith('QUOTE') ? 1 : 0;
  const span = node.type?.startsWith('BLOCK') ? {} : { start: start + quote, end: end - quote };
  return { ...bare, kind: 'string', text: node.value, ...span };
}

export function parseYaml(file: TextFile): Tree {
  if (file.text.length > MAX_YAML_LENGTH) throw new SyntaxFault('it is over 256 KiB of YAML');
  const { contents, errors } = parseDocument(file.text, { uniqueKeys: false, prettyErrors: false, logLevel: 'error' });
  if (errors[0]) throw new SyntaxFault('it is not valid YAML', errors[0].pos[0]);
  return toTree(contents, file, 0);
}
