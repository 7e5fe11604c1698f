import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, invalid, messageOf, StandinError } from './errors.ts';
import { type Home, makePrivateFolder, writeFileAtomically } from './home.ts';
import { type Lock, tryLock } from './store/lock.ts';

/** How commands find the server of a home. The token is made for one run and dies with it. */
export interface ServerCard {
  readonly pid: number;
  readonly adminUrl: string;
  readonly proxyUrl: string;
  readonly token: string;
  /** Started by `standin run`, and stops with the last run. */
  readonly onDemand?: true;
}

export type Owner = { readonly lock: Lock; readonly server?: undefined } | { readonly server: ServerCard };

/** Longer than a keychain prompt, or a server's drain. */
const PATIENCE_MS = 45_000;

const cardFile = (home: Home): string => join(home.folder, 'server.json');

/**
 * Makes this process the home's owner, or finds the server that is. A card counts only while the lock is held:
 * after a crash its port may be anyone's, and commands send secrets there.
 */
export async function claimHome(home: Home): Promise<Owner> {
  try {
    makePrivateFolder(home.folder);
  } catch (error) {
    throw invalid(
      'home_unusable',
      `Standin's folder cannot be made: ${messageOf(error)}`,
      'Set STANDIN_HOME to a folder you can write.',
    );
  }
  for (const until = Date.now() + PATIENCE_MS; Date.now() < until; await sleep(10 + Math.random() * 30)) {
    const lock = tryLock(join(home.folder, 'lock'));
    if (lock) {
      withdrawCard(home);
      return { lock };
    }
    try {
      return { server: JSON.parse(readFileSync(cardFile(home), 'utf8')) };
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    }
  }
  throw new StandinError(
    503,
    'home_busy',
    `Another Standin command is using ${home.folder}.`,
    'Try again when it has ended.',
  );
}

export function publishCard(home: Home, card: ServerCard): void {
  writeFileAtomically(cardFile(home), JSON.stringify(card));
}

export function withdrawCard(home: Home): void {
  rmSync(cardFile(home), { force: true });
}
