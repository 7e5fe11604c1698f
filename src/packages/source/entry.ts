import { invalid, type StandinError } from '../../errors.ts';

const MIB = 1024 * 1024;

export const LIMITS = {
  entries: 50_000,
  depth: 64,
  pathLength: 1024,
  fileBytes: 8 * MIB,
  totalBytes: 256 * MIB,
  /** Of a zip's unpacked size to its own. */
  ratio: 100,
  /** In all of its configs together. Parsed, each takes some hundred bytes. */
  values: 500_000,
  /** Places that ask for a credential, and findings likewise. */
  mentions: 50_000,
} as const;

/** One file of a package, not yet read. */
export interface Entry {
  /** From the package's root, with forward slashes. */
  readonly path: string;
  readonly size: number;
  /** Where it is on disk, with no link left in the path. A zip's entries are nowhere. */
  readonly location?: string;
  /** Its first `bytes` bytes, or fewer. */
  read(bytes: number): Buffer;
}

export interface Listing {
  readonly entries: readonly Entry[];
  /** Folders that were not entered, and what is no file. */
  readonly skipped: readonly string[];
}

/** Made by tools, and no part of what an author ships. */
export const isToolFolder = (name: string): boolean => /^(\.git|node_modules|\.?venv|__pycache__|__MACOSX)$/.test(name);

export const tooLarge = (cause: string): StandinError =>
  invalid('package_too_large', `The package is refused: ${cause}.`, 'Name a smaller folder, or one file in it.');

export const unsafe = (cause: string): StandinError =>
  invalid('package_unsafe', `The package is refused: ${cause}.`, 'Remove that entry, or name one file in the package.');

export function checkPath(path: string): void {
  if (path.length > LIMITS.pathLength) throw tooLarge(`it has a path of over ${LIMITS.pathLength} characters`);
  if (path.split('/').length > LIMITS.depth) throw tooLarge(`its folders are over ${LIMITS.depth} deep`);
}

export const inMebibytes = (bytes: number): string => `${bytes / MIB} MiB`;
