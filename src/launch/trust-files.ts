import { chmodSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { invalid, messageOf } from '../errors.ts';
import { findHome, type Home, makePrivateFolder, writeFileAtomically } from '../home.ts';
import { certificatesIn, trustBundle } from '../tls/roots.ts';
import { javaTrustStore } from './java-store.ts';

const FOLDER = 'trust';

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
export const writeTrustFiles = (folder: string, caCertificate: string, env: NodeJS.ProcessEnv): TrustFiles =>
  writeAll(folder, caCertificate, trustBundle(caCertificate, env));

function writeAll(folder: string, caCertificate: string, bundle: string): TrustFiles {
  const write = (file: string, content: Buffer): void => {
    // Replacing a file breaks the mounts of running containers, so one that is right is left alone.
    if (existsSync(file) && readFileSync(file).equals(content)) return;
    writeFileAtomically(file, content);
    chmodSync(file, 0o644);
  };
  try {
    // Modes are set afterwards, because a strict umask would shut that user out.
    if (mkdirSync(folder, { recursive: true })) chmodSync(folder, 0o755);
    const files = trustFilesIn(folder);
    write(files.bundle, Buffer.from(bundle));
    write(files.javaStore, javaTrustStore(bundle));
    // Last, since it tells whether the others are current.
    write(files.ca, Buffer.from(caCertificate));
    return files;
  } catch (error) {
    throw invalid(
      'folder_unusable',
      `The CA cannot be written to ${folder}: ${messageOf(error)}`,
      'Use a folder you can write.',
    );
  }
}

/** Puts this CA into the files that a home has given to agents. Their other roots were the command's, and stay. */
export function refreshTrustFiles(home: Home, caCertificate: string): void {
  const folder = join(home.folder, FOLDER);
  const files = trustFilesIn(folder);
  const oldCa = existsSync(files.ca) ? readFileSync(files.ca, 'utf8') : caCertificate;
  if (oldCa === caCertificate) return;
  const ours = certificatesIn(oldCa + caCertificate);
  const others = certificatesIn(readFileSync(files.bundle, 'utf8')).filter((root) => !ours.includes(root));
  writeAll(folder, caCertificate, [...certificatesIn(caCertificate), ...others].join(''));
}

/** A lasting path under the user's home: Docker VMs share that, and not the temporary folder. */
export const trustFolder = (env: NodeJS.ProcessEnv): string => serverFolder(env, FOLDER);

/** A folder in Standin's own. Each remote server gets a separate one. */
export function serverFolder(env: NodeJS.ProcessEnv, name: string): string {
  const { folder } = findHome(env);
  makePrivateFolder(folder);
  return join(folder, env.STANDIN_URL ? `${name}-${new URL(env.STANDIN_URL).host.replace(/\W/g, '-')}` : name);
}
