import { chmodSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { invalid, messageOf } from '../errors.ts';
import { findHome, makePrivateFolder, writeFileAtomically } from '../home.ts';
import { trustBundle } from '../tls/roots.ts';

export interface TrustFiles {
  readonly ca: string;
  readonly bundle: string;
}

/** Public certificates only, readable by all so that a container's user can read them through a mount. */
export function writeTrustFiles(folder: string, caCertificate: string, env: NodeJS.ProcessEnv): TrustFiles {
  const write = (name: string, content: string): string => {
    const file = resolve(folder, name);
    // Replacing a file breaks the mounts of running containers, so one that is right is left alone.
    if (existsSync(file) && readFileSync(file, 'utf8') === content) return file;
    writeFileAtomically(file, content);
    chmodSync(file, 0o644);
    return file;
  };
  try {
    // Modes are set afterwards, because a strict umask would shut that user out.
    if (mkdirSync(folder, { recursive: true })) chmodSync(folder, 0o755);
    return { ca: write('ca.pem', caCertificate), bundle: write('bundle.pem', trustBundle(caCertificate, env)) };
  } catch (error) {
    throw invalid(
      'folder_unusable',
      `The CA cannot be written to ${folder}: ${messageOf(error)}`,
      'Use a folder you can write.',
    );
  }
}

/** A lasting path under the user's home: Docker VMs share that, and not the temporary folder. Each remote server gets its own. */
export function trustFolder(env: NodeJS.ProcessEnv): string {
  const { folder } = findHome(env);
  makePrivateFolder(folder);
  return join(folder, env.STANDIN_URL ? `trust-${new URL(env.STANDIN_URL).host.replace(/\W/g, '-')}` : 'trust');
}
