import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findHome, makePrivateFolder, writeFileAtomically } from '../home.ts';
import { trustBundle } from '../tls/roots.ts';

export interface TrustFiles {
  readonly ca: string;
  readonly bundle: string;
}

/** Public certificates only, readable by all so that a container's user can read them through a mount. */
export function writeTrustFiles(folder: string, caCertificate: string, env: NodeJS.ProcessEnv): TrustFiles {
  mkdirSync(folder, { recursive: true });
  const write = (name: string, content: string): string => {
    const file = resolve(folder, name);
    // Replacing a file breaks the mounts of running containers, so one that is right is left alone.
    if (!existsSync(file) || readFileSync(file, 'utf8') !== content) writeFileAtomically(file, content, 0o644);
    return file;
  };
  return { ca: write('ca.pem', caCertificate), bundle: write('bundle.pem', trustBundle(caCertificate, env)) };
}

/** A lasting path under the user's home: Docker VMs share that, and not the temporary folder. Each remote server gets its own. */
export function trustFolder(env: NodeJS.ProcessEnv): string {
  const { folder } = findHome(env);
  makePrivateFolder(folder);
  return join(folder, env.STANDIN_URL ? `trust-${new URL(env.STANDIN_URL).host.replace(/\W/g, '-')}` : 'trust');
}
