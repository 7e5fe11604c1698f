import { accessSync, constants, type Dirent, readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';

/** Whether `path` is `folder` or lies under it, by name alone. */
export const within = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder === '/' ? folder : `${folder}/`);

export const withinAny = (path: string, folders: readonly string[]): boolean =>
  folders.some((folder) => within(path, folder));

/** From the top down to the path itself, without `/`. */
export const lineage = (path: string): string[] => (path === dirname(path) ? [] : [...lineage(dirname(path)), path]);

/** A path that is missing, loops or cannot be searched is simply not there, for a sandbox's purposes. */
export function orNothing<Found>(look: () => Found): Found | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export const realPath = (path: string): string | undefined => orNothing(() => realpathSync.native(path));

export const realPaths = (paths: readonly string[]): string[] => [
  ...new Set(paths.flatMap((path) => realPath(path) ?? [])),
];

export const entriesOf = (folder: string): Dirent[] =>
  orNothing(() => readdirSync(folder, { withFileTypes: true })) ?? [];

export const isFolder = (path: string): boolean => orNothing(() => statSync(path).isDirectory()) ?? false;

export const isProgram = (path: string): boolean =>
  orNothing(() => {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  }) ?? false;
