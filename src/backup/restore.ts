import { randomBytes } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beginChange, endChange } from '../audit/admin-change.ts';
import { Audit } from '../audit/audit.ts';
import type { TrailKeys } from '../audit/head.ts';
import { SqlAuditStore } from '../audit/store.ts';
import { codeOf, invalid, messageOf } from '../errors.ts';
import { type Home, makePrivateFolder, writeFileAtomically } from '../home.ts';
import { createLog } from '../log.ts';
import { claimHome } from '../ownership.ts';
import type { Redactor } from '../redact/redactor.ts';
import { nameOf } from '../store/place.ts';
import { KEY_BYTES } from '../vault/cipher.ts';
import { hasVault, vaultFile, vaultPlace, withKeyLock, withVaultAt } from '../vault/files.ts';
import { obtainMasterKey } from '../vault/master-key.ts';
import { Vault } from '../vault/vault.ts';
import { type Backup, damaged } from './archive.ts';
import { buildVault, readContents } from './contents.ts';
import { type Difference, differences } from './differences.ts';
import { copyVault, requireNoReplicas, requireRightToCreate } from './shared-vault.ts';

export interface Restoration {
  readonly home: Home;
  readonly env: NodeJS.ProcessEnv;
  readonly redactor: Redactor;
  readonly backup: Backup;
  /** Where the backup came from, for the audit trail. */
  readonly source: string;
  readonly dryRun: boolean;
}

export interface RestoreReport {
  readonly dryRun: boolean;
  /** The home's folder, or words for the shared database. */
  readonly home: string;
  readonly createdAt: string;
  readonly changes: readonly Difference[];
  /** Why the vault that is there could not be compared with the backup. */
  readonly unreadable?: string | undefined;
  /** The copy of the vault that was replaced. */
  readonly previous?: string | undefined;
}

/** The troubles that a backup is kept for. */
const RECOVERABLE = new Set(['master_key_missing', 'master_key_wrong', 'vault_tampered', 'vault_unreadable']);

/** Verifies a backup and, unless this is a dry run, puts it in the place of the home's vault. */
export async function restoreBackup(restoration: Restoration): Promise<RestoreReport> {
  const { home, env, backup, dryRun } = restoration;
  const place = vaultPlace(home);
  // Before the trail is opened, from when on the home counts as a replica's and refuses its own SQLite vault.
  if (home.databaseUrl !== undefined) {
    await obtainMasterKey(home, env, false);
    await requireRightToCreate(place);
  }
  await rehearse(backup);
  if (dryRun) return compare(restoration);

  const owner = await claimHome(home);
  if (owner.server) {
    throw invalid(
      'server_running',
      `Standin is running for ${home.folder} (process ${owner.server.pid}), and would go on using the old vault.`,
      'Stop it, restore, and start it again. Nothing was changed.',
    );
  }
  try {
    if (home.databaseUrl !== undefined) await requireNoReplicas(place);
    const report = await withKeyLock(home, async () => ({
      ...(await compare(restoration)),
      previous: await audited(restoration, () => replaceVault(restoration)),
    }));
    if (home.databaseUrl !== undefined) await handOverTrail(restoration);
    return report;
  } finally {
    owner.lock.release();
  }
}

/** A whole restore, away from the home and under a key that is thrown away. */
async function rehearse(backup: Backup): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'standin-restore-'));
  try {
    await buildVault(folder, backup, { bytes: randomBytes(KEY_BYTES), source: 'memory' });
  } catch (error) {
    // An error with a code is the disk's, and says nothing about the backup.
    throw codeOf(error) && !codeOf(error)?.startsWith('ERR_')
      ? error
      : damaged('its records do not make a vault that opens');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function compare({ home, env, backup, dryRun }: Restoration): Promise<RestoreReport> {
  const into = home.databaseUrl === undefined ? home.folder : nameOf(vaultPlace(home));
  const report = { dryRun, home: into, createdAt: backup.createdAt, changes: differences([], backup.records) };
  if (!(await hasVault(home))) return report;
  try {
    return { ...report, changes: differences((await readContents(home, env)).records, backup.records) };
  } catch (error) {
    if (!RECOVERABLE.has(codeOf(error) ?? '')) throw error;
    return { ...report, unreadable: messageOf(error) };
  }
}

const openTrail = ({ home, redactor }: Restoration, keys?: TrailKeys): Promise<Audit> =>
  Audit.open(home, new SqlAuditStore(), redactor, createLog(redactor, 'error', process.stderr), keys);

/** This home alone has the record of the restore and the key of the old vault, and may never be opened again. */
async function handOverTrail(restoration: Restoration): Promise<void> {
  const vault = await Vault.open(restoration.home, restoration.env, restoration.redactor);
  await vault.close();
  await (await openTrail(restoration, { keys: vault.auditKeys, vaultIsUsed: false })).close();
}

/** Opens the audit trail alone, because the vault may be the thing that does not open. */
async function audited<Result>(restoration: Restoration, work: () => Promise<Result>): Promise<Result> {
  const { backup, source } = restoration;
  const audit = await openTrail(restoration);
  try {
    const target = `${source}, made ${backup.createdAt}`;
    const id = await beginChange(audit, { kind: 'admin', actor: 'local', action: 'backup.restore', target });
    const result = await work().catch((error: unknown) => {
      endChange(audit, id, messageOf(error));
      throw error;
    });
    endChange(audit, id);
    return result;
  } finally {
    await audit.close();
  }
}

/** The last rename, or transaction, is the only step that changes the vault, so a crash leaves the old one or the new one. */
async function replaceVault({ home, env, backup }: Restoration): Promise<string | undefined> {
  const file = vaultFile(home);
  const drafts = `${file}.restore.tmp`;
  try {
    makePrivateFolder(drafts);
    const draft = await buildVault(drafts, backup, await obtainMasterKey(home, env, true));
    if (home.databaseUrl !== undefined) {
      const previous = (await hasVault(home)) ? copyName(file) : undefined;
      if (previous) await copyVault(vaultPlace(home), previous);
      await copyVault(draft, vaultPlace(home));
      return previous;
    }
    const previous = await setAside(file);
    writeFileAtomically(file, readFileSync(draft));
    return previous;
  } finally {
    rmSync(drafts, { recursive: true, force: true });
  }
}

const copyName = (file: string): string =>
  `${file}.before-restore-${new Date().toISOString().replace(/[-:.]/g, '')}.bak`;

/** Byte for byte, so that a vault that is damaged or has lost its key is kept too. */
async function setAside(file: string): Promise<string | undefined> {
  const copy = copyName(file);
  const exists = existsSync(file);
  if (exists) {
    // Reading makes SQLite undo a write that a crash left half done.
    await withVaultAt(file, (db) => db.introspection.getTables()).catch(() => {});
    writeFileAtomically(copy, readFileSync(file));
  }
  // SQLite would play a journal that is still there into the new vault.
  if (existsSync(`${file}-journal`)) renameSync(`${file}-journal`, `${copy}-journal`);
  return exists ? copy : undefined;
}
