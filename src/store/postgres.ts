import { Kysely, PostgresDialect, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { codeOf, invalid, messageOf, StandinError } from '../errors.ts';
import { parseDatabaseUrl } from './database-url.ts';

const CONNECT_MS = 5000;
const MAX_CONNECTIONS = 4;

/** SQLSTATE classes: connection, resources, shutdown, and a standby or an idle transaction that was ended. */
const PASSING = /^(08|53|57|25006|25P03)/;
/** A wrong user, password or database name. */
const MISCONFIGURED = /^(28|3D)/;

/** A network that drops packets reports nothing, so every wait has an end, here and on the server. */
export function openPostgres<Tables>(url: string, patienceMs = 5000): Kysely<Tables> {
  const pool = new pg.Pool({
    connectionString: parseDatabaseUrl(url).href,
    fallback_application_name: 'standin',
    max: MAX_CONNECTIONS,
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: patienceMs,
    // Or a replica that is cut off in mid-transaction would keep its locks from the others.
    idle_in_transaction_session_timeout: patienceMs,
    allowExitOnIdle: true,
    // Ids are microseconds, which a double holds exactly.
    types: {
      getTypeParser: (type: number) => (type === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(type)),
    },
  });
  // A connection that breaks also fails its next query, which is where it is reported.
  const ignore = (): void => {};
  pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));

  let isChecked = false;
  const connect = async (): Promise<PostgresPoolClient> => {
    const client = guarded(await pool.connect().catch((error) => Promise.reject(translated(error))));
    if (isChecked) return client;
    await checkEncoding(client).catch((error) => {
      client.release();
      throw error;
    });
    isChecked = true;
    return client;
  };
  return new Kysely<Tables>({ dialect: new PostgresDialect({ pool: { connect, end: () => pool.end() } }) });
}

/** After a timeout the driver would queue the next query behind the one that hangs, so the connection is given up. */
function guarded(client: pg.PoolClient): PostgresPoolClient {
  let broken: unknown;
  const query = async (text: string, values: unknown[]): Promise<unknown> => {
    if (broken) throw broken;
    try {
      return await client.query(text, values);
    } catch (cause) {
      const error = translated(cause);
      if (error !== cause) broken = error;
      throw error;
    }
  };
  return { query, release: () => client.release(broken !== undefined) } as PostgresPoolClient;
}

/** In any other, one character in an agent's URL would be a record that the trail could never take. */
async function checkEncoding(client: PostgresPoolClient): Promise<void> {
  const [row] = (await client.query<{ server_encoding: string }>('show server_encoding', [])).rows;
  if (row?.server_encoding === 'UTF8') return;
  const message = `The shared database has the encoding ${row?.server_encoding}, and Standin needs UTF8.`;
  throw invalid('database_unusable', message, 'Make it with: createdb --encoding UTF8 --template template0 NAME');
}

function translated(error: unknown): unknown {
  const state = error instanceof pg.DatabaseError ? (error.code ?? '') : undefined;
  const cause = messageOf(error) || codeOf(error);
  if (state !== undefined && MISCONFIGURED.test(state))
    return invalid(
      'database_unusable',
      `The shared database refused Standin: ${cause}.`,
      'Check STANDIN_DATABASE_URL.',
    );
  if (state !== undefined && !PASSING.test(state)) return error;
  return new StandinError(
    503,
    'database_unavailable',
    `The shared database is out of reach: ${cause}.`,
    'Check PostgreSQL and the way to it. A change that was under way may have been made: look before you repeat it.',
  );
}
