import { existsSync, readlinkSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { entriesOf, isProgram, lineage, orNothing, realPath, withinAny } from './paths.ts';

/**
 * What programs keep beside their `bin` or `shims` folder. The parent is never shown whole: `~/.cargo` also holds
 * a registry token.
 */
const COMPANIONS = [
  ...['lib', 'lib64', 'libexec', 'include', 'share', 'pyvenv.cfg', 'ssl'],
  ...['versions', 'installs', 'plugins', 'version', 'pyenv.d', 'completions'], // pyenv, rbenv, asdf, mise
  ...['conf', 'boot', 'jmods', 'release'], // Java, Maven
  ...['pkg', 'src', 'go.env', 'VERSION'], // Go
  ...['Cellar', 'opt'], // Homebrew
];

/** Too large to search, and their links stay within the system. */
const SYSTEM_PATH = ['/usr/bin', '/usr/sbin', '/bin', '/sbin'];
const MAX_LINK_HOPS = 8;

/**
 * Less the paths that pass through a folder that the command can write. What is in one is the agent's word: it could
 * leave a link to `~/.ssh` there for the next run to mount, or a `bwrap` of its own.
 */
export function beyondReach(paths: readonly string[], writable: readonly string[]): string[] {
  return [...new Set(paths.filter(isAbsolute).map((path) => resolve(path)))].filter(
    (path) => existsSync(path) && !lineage(path).some((step) => withinAny(realPath(step) ?? step, writable)),
  );
}

export const programsNamed = (name: string, folders: readonly string[]): string[] =>
  folders.map((folder) => join(folder, name)).filter(isProgram);

/** What must be readable for the programs in these folders to run. Not all of it exists. */
export function toolPaths(folders: readonly string[], userHome: string): string[] {
  const installation = (folder: string): string[] => {
    const prefix = dirname(folder);
    if (!/^(s?bin|shims)$/.test(basename(folder)) || prefix === userHome || prefix === '/') return [folder];
    // `~/.local/share` is every application's private data.
    if (prefix === join(userHome, '.local')) return [folder, join(prefix, 'lib')];
    return [folder, join(prefix, 'bin'), ...COMPANIONS.map((name) => join(prefix, name))];
  };
  const homeOf = (program: string): string[] => {
    const packages = /^.*?\/node_modules(?=\/)/.exec(program)?.[0];
    if (packages) return [packages];
    return basename(dirname(program)) === 'bin' ? installation(dirname(program)) : [program];
  };
  const linked = folders
    .filter((folder) => !SYSTEM_PATH.includes(folder))
    .flatMap((folder) => entriesOf(folder).flatMap((entry) => (entry.isSymbolicLink() ? join(folder, entry.name) : [])))
    .filter(isProgram)
    .flatMap((link) => hopsFrom(link, MAX_LINK_HOPS));
  return [...new Set([...folders.flatMap(installation), ...linked.flatMap(homeOf)])];
}

function hopsFrom(link: string, hopsLeft: number): string[] {
  const target = hopsLeft > 0 ? orNothing(() => readlinkSync(link)) : undefined;
  if (target === undefined) return [];
  const next = resolve(realPath(dirname(link)) ?? dirname(link), target);
  return [next, ...hopsFrom(next, hopsLeft - 1)];
}
