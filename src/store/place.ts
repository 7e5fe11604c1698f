import { join } from 'node:path';
import type { Kysely } from 'kysely';
import type { Home } from '../home.ts';
import { openSqlite } from './sqlite.ts';

/** Where a group of tables lives: a SQLite file of one home, or the PostgreSQL database that replicas share. */
export type Place = string | { readonly url: string };

export const placeOf = ({ folder, databaseUrl }: Home, file: string): Place =>
  databaseUrl === undefined ? join(folder, file) : { url: databaseUrl };

/** Fit to show, which a URL is not. */
export const nameOf = (place: Place): string => (typeof place === 'string' ? place : 'the shared database');

export interface Tuning {
  /** For SQLite. */
  readonly pragmas?: readonly string[];
  /** For PostgreSQL: how long an answer may take. */
  readonly patienceMs?: number;
}

export async function openPlace<Tables>(place: Place, tuning: Tuning = {}): Promise<Kysely<Tables>> {
  if (typeof place === 'string') return openSqlite(place, tuning.pragmas ?? []);
  return (await import('./postgres.ts')).openPostgres(place.url, tuning.patienceMs);
}
