import { chmodSync, cpSync, globSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { defineConfig, type PreRenderedChunk } from 'rolldown';
import { PROGRAMS, programFile } from './src/package-files.ts';

/** Loaded at every start, as hundreds of files that are mostly unused. Other libraries load from `node_modules`. */
const BUNDLED = ['commander', 'kysely', 'lru-cache', 'yaml', 'zod'];

const isOwn = (id: string): boolean => /^(\.|\/|src\/)/.test(id);

/** After the source file that needs the rest of it, so that a stack trace says where it is. */
function fileNameOf({ name, moduleIds }: PreRenderedChunk): string {
  const source = relative('src', moduleIds.at(-1) ?? '');
  return `${/^\w.*\.ts$/.test(source) ? source.slice(0, -3).replaceAll('/', '.') : name}.cjs`;
}

function noticeOf(library: string): string {
  const { version } = JSON.parse(readFileSync(`node_modules/${library}/package.json`, 'utf8'));
  const [licence = ''] = globSync(`node_modules/${library}/LICENSE*`);
  return `# ${library} ${version}\n\n${readFileSync(licence, 'utf8')}`;
}

/**
 * One file for each part that is loaded together, not minified. That takes a third off a command's time, and 15 MB off
 * a server. It is CommonJS because importing a module of Node's also loads all that it offers on demand, such as fetch.
 */
export default defineConfig({
  input: Object.fromEntries(Object.entries(PROGRAMS).map(([name, source]) => [name, `src/${source}`])),
  platform: 'node',
  external: (id) => !isOwn(id) && !BUNDLED.includes(id.split('/')[0] as string),
  checks: { ineffectiveDynamicImport: false, pluginTimings: false },
  output: {
    dir: 'dist',
    format: 'cjs',
    strict: true,
    entryFileNames: '[name].cjs',
    chunkFileNames: fileNameOf,
    codeSplitting: {
      groups: BUNDLED.map((name) => ({ name, test: (id: string) => id.includes(`/node_modules/${name}/`) })),
    },
    dynamicImportInCjs: false,
    minify: false,
    comments: false,
  },
  plugins: [
    {
      name: 'dist-folder',
      renderStart() {
        for (const stale of globSync('dist/*', { exclude: ['dist/dashboard'] })) rmSync(stale, { recursive: true });
      },
      writeBundle() {
        cpSync('src/catalog/services', 'dist/services', { recursive: true });
        writeFileSync('dist/LICENSES.md', BUNDLED.map(noticeOf).join('\n'));
        chmodSync(programFile('standin'), 0o755);
      },
    },
  ],
});
