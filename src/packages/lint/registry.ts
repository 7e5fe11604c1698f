import { posix } from 'node:path';
import { z } from 'zod';
import { isToolFolder } from '../source/entry.ts';
import type { Source } from '../source/open.ts';
import { foldersAbove, type TextFile } from '../source/text-file.ts';
import type { Hit } from './findings.ts';

const SCHEMAS = 'https://agent-plugins.org/schemas/1.0.0';
const OWN_FOLDER = 'ai.nanoco.nanoclaw/';

const manifestSchema = z.object({
  $schema: z.literal(`${SCHEMAS}/plugin.schema.json`),
  name: z
    .string()
    .max(64, { abort: true })
    .regex(/^[a-z\d]([a-z\d.-]*[a-z\d])?$/)
    .refine((name) => !/--|\.\./.test(name), 'It has two dots or dashes in a row'),
});

/** A record would pass over a server called `__proto__`. */
const asMap = (servers: unknown) => new Map(Object.entries(servers ?? {}));

const serversSchema = z.strictObject({
  $schema: z.literal(`${SCHEMAS}/mcp.schema.json`),
  mcpServers: z.preprocess(asMap, z.map(z.string(), z.object({ type: z.enum(['stdio', 'streamable-http']) }))),
});

function jsonFault(text: string, schema: z.ZodType): string | undefined {
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {
    return 'It must be plain JSON, with no comment, trailing comma or byte order mark';
  }
  const [issue] = schema.safeParse(data).error?.issues ?? [];
  return issue && [issue.path.join('.'), issue.message].filter(Boolean).join(': ').slice(0, 256);
}

/** The keys at the top of a file's frontmatter, and what follows it. */
function frontmatterOf(text: string): { keys: string[]; body: string } {
  const lines = text.split(/\r?\n/);
  const end = lines[0] === '---' ? lines.indexOf('---', 1) : -1;
  const keys = lines.slice(1, Math.max(end, 0)).flatMap((line) => /^([A-Za-z_-]+)\s*:/.exec(line)?.[1] ?? []);
  return { keys, body: lines.slice(end + 1).join('') };
}

/** `path` is from the plugin's root. */
function faultIn(path: string, text: string): string | undefined {
  if (path === 'plugin.json') return jsonFault(text, manifestSchema);
  if (path === 'mcp.json') return jsonFault(text, serversSchema);
  if (path === '.mcp.json') return 'Servers belong in mcp.json';
  if (path === `${OWN_FOLDER}context/instructions.md`) return text.trim() ? undefined : 'It is empty';
  if (/^skills\/[^/]+\/SKILL\.md$/.test(path)) {
    const { keys } = frontmatterOf(text);
    if (!keys.includes('name') || !keys.includes('description'))
      return 'Its first line must open frontmatter that has a name and a description';
  }
  if (/^ai\.nanoco\.nanoclaw\/tasks\/[^/]*\.md$/.test(path)) {
    const { keys, body } = frontmatterOf(text);
    if (!keys.includes('schedule') || keys.some((key) => key !== 'schedule' && key !== 'script') || !body.trim())
      return 'Its first line must open frontmatter that has a schedule and at most a script, and a prompt must follow';
  }
  return undefined;
}

/** What NanoClaw's registry asks of a plugin besides its credentials. Other programs' `plugin.json` is not judged. */
export function checkRegistry({ files, skipped, links }: Source): Hit[] {
  const paths = new Set(files.map(({ path }) => path));
  const claimed = new Set(
    files.flatMap(({ path, name, folder, text }) => {
      if (path.includes(OWN_FOLDER)) return path.split(OWN_FOLDER, 1);
      return /^(plugin|mcp)\.json$/.test(name) && text.includes('agent-plugins.org') ? folder : [];
    }),
  );
  const isManifest = ({ name, folder }: TextFile): boolean => name === 'plugin.json' && claimed.has(folder);
  const manifests = new Map(files.filter(isManifest).map((file) => [file.folder, file]));
  const manifestOf = (path: string): TextFile | undefined =>
    foldersAbove(path)
      .map((folder) => manifests.get(folder))
      .find(Boolean);

  const hits: Hit[] = [];
  const report = (file: TextFile, fault: string): number =>
    hits.push({ rule: 'registry', spot: { file, start: 0 }, message: `${fault}.` });
  for (const file of files) {
    const manifest = manifestOf(file.path);
    const fault = manifest && faultIn(file.path.slice(manifest.folder.length), file.text);
    if (fault) report(file, fault);
  }
  for (const path of links) {
    const manifest = manifestOf(path);
    if (manifest) report(manifest, `${path} is a link`);
  }
  for (const path of [...paths, ...skipped.map((own) => (isToolFolder(posix.basename(own)) ? `${own}/` : own))]) {
    const manifest = manifestOf(path);
    const [skill] = (manifest && /^skills\/[^/]+\//.exec(path.slice(manifest.folder.length))) ?? [];
    if (manifest && skill && !paths.has(`${manifest.folder}${skill}SKILL.md`))
      report(manifest, `${skill} has no SKILL.md`);
  }
  return hits;
}
