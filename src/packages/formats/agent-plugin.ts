import type { Contents, Document } from '../model.ts';
import type { TextFile } from '../source/text-file.ts';
import { textAt } from '../syntax/tree.ts';

const MIGRATION =
  'Add plugin.json, rename .mcp.json to mcp.json and give each server a type, and move context/ and tasks/ into ai.nanoco.nanoclaw/.';

export const isPluginSchema = ({ tree }: Document): boolean =>
  /\/\/agent-plugins\.org\//.test(textAt(tree, '$schema') ?? '');

/** The root of the template that a file shows to have NanoClaw's older layout. */
function oldRootOf({ path, text }: TextFile): string | undefined {
  const [, root, task] = /^(.*\/|)(?:context\/instructions|(tasks)\/[^/]+)\.md$/.exec(path) ?? [];
  return root?.endsWith('ai.nanoco.nanoclaw/') || (task && !/^schedule:/m.test(text)) ? undefined : root;
}

export function readOldLayouts(contents: Contents): void {
  const { source, oldLayouts } = contents;
  for (const file of source.files) {
    const root = oldRootOf(file);
    if (root === undefined || oldLayouts.has(root) || source.file(`${root}plugin.json`)) continue;
    oldLayouts.add(root);
    contents.formats.add('nanoclaw-legacy');
    const spot = { file: source.file(`${root}.mcp.json`) ?? file, start: 0 };
    contents.remarks.push({ rule: 'old-layout', spot, detail: MIGRATION });
  }
}

/** The format of the plugin whose servers a file lists, if it is a plugin's. */
export function layoutOf(document: Document, { source, oldLayouts }: Contents): string | undefined {
  const { folder, name } = document.file;
  if (!/^\.?mcp\.json$/.test(name)) return undefined;
  if (oldLayouts.has(folder)) return 'nanoclaw-legacy';
  return isPluginSchema(document) || source.file(`${folder}plugin.json`) ? 'agent-plugin' : undefined;
}
