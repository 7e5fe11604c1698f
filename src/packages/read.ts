import { posix } from 'node:path';
import { readOldLayouts } from './formats/agent-plugin.ts';
import { readConfig } from './formats/config.ts';
import { mcpConfig } from './formats/mcp.ts';
import { nanofleetManifest } from './formats/nanofleet.ts';
import { openclawConfig } from './formats/openclaw.ts';
import { picoclawConfig, pluginExtensions } from './formats/picoclaw.ts';
import { readServiceTables } from './formats/service-table.ts';
import { readVariables } from './formats/settings.ts';
import { readSkills } from './formats/skill.ts';
import { type ConfigFormat, Contents } from './model.ts';
import { LIMITS, tooLarge } from './source/entry.ts';
import type { Source } from './source/open.ts';
import type { TextFile } from './source/text-file.ts';
import { parseDotenv } from './syntax/dotenv.ts';
import { parseJson } from './syntax/json.ts';
import { SyntaxFault, type Tree } from './syntax/tree.ts';

/** The first that knows a document reads it. */
const CONFIG_FORMATS: readonly ConfigFormat[] = [
  pluginExtensions,
  nanofleetManifest,
  picoclawConfig,
  openclawConfig,
  mcpConfig,
];

const JSON_FILE = /\.json[c5]?(\.(example|sample|template))?$/;
const DOTENV_FILE = /^\.env(rc$|$|[._-])|\.env$|^env\.(example|sample|template)$/;
const PACKAGE_MARKS = ['plugin.json', 'mcp.json', '.mcp.json', 'SKILL.md', 'SOUL.md', 'context/instructions.md'];

function isConfig({ name, text }: TextFile, { kind }: Source): boolean {
  if (CONFIG_FORMATS.some(({ names }) => names.test(name))) return true;
  return JSON_FILE.test(name) && (kind === 'file' || CONFIG_FORMATS.some(({ mark }) => mark?.test(text)));
}

/** A package's README, as against that of some folder inside it. */
const isReadme = ({ name, folder }: TextFile, source: Source): boolean =>
  (name === 'readme.md' && (folder === '' || PACKAGE_MARKS.some((mark) => source.file(folder + mark)))) ||
  (source.kind === 'file' && name.endsWith('.md'));

/** Reads every format that it finds into one model. A file that cannot be read becomes a remark, never a silence. */
export async function readPackage(source: Source): Promise<Contents> {
  const contents = new Contents(source);
  const unreadable = (file: TextFile, { message, offset }: SyntaxFault): void => {
    contents.remarks.push({ rule: 'unreadable', spot: { file, start: offset }, detail: message });
  };
  const trees = new Map<TextFile | undefined, Tree>();
  let values = 0;
  const counted = (file: TextFile, separators = /[,[{=]/g): TextFile => {
    for (const _ of file.text.matchAll(separators))
      if (++values > LIMITS.values) throw tooLarge(`its configs have over ${LIMITS.values} values`);
    return file;
  };
  readOldLayouts(contents);
  for (const file of source.files) {
    if (file.text.slice(0, 64).includes('\0')) unreadable(file, new SyntaxFault('it is not UTF-8 text'));
    else if (isConfig(file, source) && file.text.trim() !== '') {
      try {
        trees.set(
          file,
          JSON_FILE.test(file.name)
            ? parseJson(counted(file))
            : (await import('./syntax/yaml.ts')).parseYaml(counted(file, /[,[{:?\n-]/g)),
        );
      } catch (error) {
        if (!(error instanceof SyntaxFault)) throw error;
        unreadable(file, error);
      }
    } else if (DOTENV_FILE.test(file.name)) {
      readVariables(parseDotenv(counted(file)).entries, {}, contents);
      contents.formats.add('dotenv');
    } else if (isReadme(file, source)) readServiceTables(file, contents);
  }
  for (const tree of trees.values()) {
    const { file } = tree;
    const beside = (name: string): Tree | undefined => trees.get(source.file(posix.join(file.folder, name)));
    let format: string | undefined;
    for (const own of CONFIG_FORMATS) format ??= own.read({ file, tree }, contents, beside);
    if (format) contents.formats.add(format);
    // A file that was named by itself is somebody's config, whatever program it is for.
    else if (source.kind === 'file') readConfig(tree, contents);
  }
  readSkills(source.files, contents);
  return contents;
}
