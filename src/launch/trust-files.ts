import { chmodSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { invalid, messageOf } from '../errors.ts';
import { findHome, makePrivateFolder, writeFileAtomically } from '../home.ts';
import { trustBundle } from '../tls/roots.ts';
import { javaTrustStore } from './java-store.ts';

export interface TrustFiles {
  readonly ca: string;
  readonly bundle: string;
  /** The bundle, for Java. */
  readonly javaStore: string;
}

/** Their paths in a folder, or where that folder is mounted. */
export const trustFilesIn = (folder: string): TrustFiles => ({
  ca: resolve(folder, 'ca.pem'),
  bundle: resolve(folder, 'bundle.pem'),
  javaStore: resolve(folder, 'truststore.jks'),
});

/** Public certificates only, readable by all so that a container's user can read them through a mount. */
export function writeTrustFiles(folder: string, caCertificate: string, env: NodeJS.ProcessEnv): TrustFiles {
  const write = (file: string, content: Buffer): void => {
    // Replacing a file breaks the mounts of running containers, so one that is right is left alone.
    if (existsSync(file) && readFileSync(file).equals(content)) return;
    writeFileAtomically(file, content);
    chmodSync(file, 0o644);
  };
  try {
    // Modes are set afterwards, because a strict umask would shut that user out.
    if (mkdirSync(folder, { recursive: true })) chmodSync(folder, 0o755);
    const [files, bundle] = [trustFilesIn(folder), trustBundle(caCertificate, env)];
    write(files.ca, Buffer.from(caCertificate));
    write(files.bundle, Buffer.from(bundle));
    write(files.javaStore, javaTrustStore(bundle));
    return files;
  } catch (error) {
    throw invalid(
      'folder_unusable',
      `The CA cannot be written to ${folder}: ${messageOf(error)}`,
      'Use a folder you can write.',
    );
  }
}

/** A lasting path under the user's home: Docker VMs share that, and not the temporary folder. */
export const trustFolder = (env: NodeJS.ProcessEnv): string => serverFolder(env, 'trust');

/** A folder in Standin's own. Each remote server gets a separate one. */
export function serverFolder(env: NodeJS.ProcessEnv, name: string): string {
  const { folder } = findHome(env);
  makePrivateFolder(folder);
  return join(folder, env.STANDIN_URL ? `${name}-${new URL(env.STANDIN_URL).host.replace(/\W/g, '-')}` : name);
}
