import { randomBytes } from 'node:crypto';
import { closeSync, existsSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

/** Where one installation keeps its state. */
export interface Home {
  readonly folder: string;
  readonly keyFile: string;
  /** `STANDIN_HOME` promises that all state is in one folder, so it rules the keychain out. */
  readonly mayUseKeychain: boolean;
  /** Of the database that holds the vault and the audit trail in the folder's stead. It has a password: never show it. */
  readonly databaseUrl?: string | undefined;
}

export function findHome(env: NodeJS.ProcessEnv): Home {
  const databaseUrl = env.STANDIN_DATABASE_URL;
  if (env.STANDIN_HOME) {
    const folder = resolve(env.STANDIN_HOME);
    return { folder, keyFile: join(folder, 'master.key'), mayUseKeychain: false, databaseUrl };
  }
  const user = env.HOME || homedir();
  // Apart, so that a copy of the data folder does not carry its own key.
  return {
    folder: join(env.XDG_DATA_HOME || join(user, '.local', 'share'), 'standin'),
    keyFile: join(env.XDG_CONFIG_HOME || join(user, '.config'), 'standin', 'master.key'),
    mayUseKeychain: true,
    databaseUrl,
  };
}

/** Whether a command that must not make a vault may go on. A shared one is never made under a key that was not given. */
export const expectsVault = ({ folder, databaseUrl }: Home): boolean =>
  databaseUrl !== undefined || existsSync(join(folder, 'vault.db'));

/** What a process keeps for itself. A replica's is apart, so that the same home's SQLite trail is never mixed with the shared one. */
export const ownFolder = ({ folder, databaseUrl }: Home): string =>
  databaseUrl === undefined ? folder : join(folder, 'replica');

export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** After a crash or a power cut, the file is whole: either as it was, or as it is given here. */
export function writeFileAtomically(file: string, content: string | Buffer, mode = 0o600): void {
  const draft = `${file}.${randomBytes(6).toString('hex')}.tmp`;
  try {
    syncAfter(openSync(draft, 'wx', mode), (descriptor) => writeFileSync(descriptor, content));
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
  syncAfter(openSync(dirname(file), 'r'), () => {});
}

function syncAfter(descriptor: number, work: (descriptor: number) => void): void {
  try {
    work(descriptor);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
