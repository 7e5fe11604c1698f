import { chmodSync, cpSync, globSync, rmSync } from 'node:fs';
import { defineConfig } from 'rolldown';
import { PROGRAMS, programFile } from './src/package-files.ts';

/** Loaded at every start, as hundreds of files that are mostly unused. Other libraries load from `node_modules`. */
const BUNDLED = /^(commander|kysely|lru-cache|yaml|zod)(\/|$)/;

/**
 * One file for each part that is loaded together, not minified. That takes a third off a command's time, and 15 MB off
 * a server. It is CommonJS because importing a module of Node's also loads all that it offers on demand, such as fetch.
 */
export default defineConfig({
  input: Object.fromEntries(Object.entries(PROGRAMS).map(([name, source]) => [name, `src/${source}`])),
  platform: 'node',
  external: (id, _importer, isResolved) => !isResolved && !/^(\.|\/|src\/)/.test(id) && !BUNDLED.test(id),
  checks: { ineffectiveDynamicImport: false, pluginTimings: false },
  output: {
    dir: 'dist',
    format: 'cjs',
    strict: true,
    entryFileNames: '[name].cjs',
    chunkFileNames: '[name].cjs',
    dynamicImportInCjs: false,
    comments: { legal: true, annotation: false, jsdoc: false },
  },
  plugins: [
    {
      name: 'dist-folder',
      renderStart() {
        for (const stale of globSync('dist/*', { exclude: ['dist/dashboard'] })) rmSync(stale, { recursive: true });
      },
      writeBundle() {
        cpSync('src/catalog/services', 'dist/services', { recursive: true });
        chmodSync(programFile('standin'), 0o755);
      },
    },
  ],
});
