import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { migrate, storedVersion } from '../../src/store/migrate.ts';
import { openPlace } from '../../src/store/place.ts';
import { CLUSTER } from '../support/engine.ts';
import { tempFolder } from '../support/fixtures.ts';
import { newDatabase } from '../support/postgres.ts';

const step =
  (...statements) =>
  async (db) => {
    for (const statement of statements) await sql.raw(statement).execute(db);
  };
const create = step('create table notes (text text)', "insert into notes values ('old')");
const rewrite = step("update notes set text = 'new'");
const schema = (...steps) => ({ name: 'notes', steps });
const notes = (db) => db.selectFrom('notes').selectAll().execute();

async function open(file) {
  const db = await openPlace(file);
  onTestFinished(() => db.destroy());
  return db;
}

async function atFirstVersion() {
  const file = CLUSTER ? { url: newDatabase(CLUSTER) } : join(tempFolder(), 'notes.db');
  const db = await open(file);
  await migrate(db, schema(create), file);
  return { db, file };
}

test('a private copy is kept before a migration, and none for a new database', async () => {
  const { db, file } = await atFirstVersion();
  expect(readdirSync(dirname(file))).toEqual(['notes.db']);
  await migrate(db, schema(create, rewrite), file);
  expect(await notes(db)).toEqual([{ text: 'new' }]);
  expect(await notes(await open(`${file}.format-1.bak`))).toEqual([{ text: 'old' }]);
  expect([file, `${file}.format-1.bak`].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
});

test('a migration that fails is rolled back, and can be tried again', async () => {
  const { db, file } = await atFirstVersion();
  const broken = schema(create, step("update notes set text = 'half'", 'select * from nowhere'));
  await expect(migrate(db, broken, file)).rejects.toThrow(/nowhere/);
  expect([await storedVersion(db, broken), await notes(db)]).toEqual([1, [{ text: 'old' }]]);
  await migrate(db, schema(create, rewrite), file);
  expect(await notes(db)).toEqual([{ text: 'new' }]);
});

test('a database from a newer Standin is refused', async () => {
  const { db, file } = await atFirstVersion();
  await expect(migrate(db, schema(), file)).rejects.toMatchObject({ code: 'newer_schema' });
});
