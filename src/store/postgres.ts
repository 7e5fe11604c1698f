import { Kysely, PostgresDialect, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { ignoreError } from '../errors.ts';
import { parseDatabaseUrl } from './database-url.ts';
import { translated, unavailable, unusable } from './postgres-errors.ts';
import { readTlsOptions } from './postgres-tls.ts';

const CONNECT_MS = 5000;
const MAX_CONNECTIONS = 4;

/** A network that drops packets reports nothing, so every wait has an end, here and on the server. */
export function openPostgres<Tables>(url: string, patienceMs = 5000): Kysely<Tables> {
  const { tls, password, applicationName, ...address } = parseDatabaseUrl(url);
  const ssl = tls && readTlsOptions(tls);
  const pool = new pg.Pool({
    ...address,
    Client,
    ssl: ssl ?? false,
    // A function, or the driver would turn to PGPASSWORD, which is not masked and which child processes inherit.
    password: () =>
      password || Promise.reject(unusable('The shared database asks for a password, and the URL has none.')),
    application_name: applicationName,
    max: MAX_CONNECTIONS,
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: patienceMs,
    // A query that waits for a lock does not notice that its client has left, and keeps one of the server's connections.
    statement_timeout: patienceMs,
    // Or a replica that is cut off in mid-transaction would keep its locks from the others.
    idle_in_transaction_session_timeout: patienceMs,
    allowExitOnIdle: true,
    onConnect: checkServer,
    // Ids are microseconds, which a double holds exactly.
    types: {
      getTypeParser: (type: number) => (type === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(type)),
    },
  });
  pool.on('error', ignoreError);

  let hasFailed = false;
  const connect = async (): Promise<PostgresPoolClient> => {
    try {
      // A certificate may have been renewed on disk.
      if (hasFailed && ssl) Object.assign(ssl, readTlsOptions(tls));
      const client = await pool.connect();
      hasFailed = false;
      return guarded(client);
    } catch (error) {
      hasFailed = true;
      throw translated(error);
    }
  };
  return new Kysely<Tables>({
    dialect: new PostgresDialect({
      pool: { connect: failingFast(connect), end: () => pool.end(), options: pool.options },
    }),
  });
}

/**
 * Once the database has been silent, callers are told so at once, while new attempts go on behind them. Otherwise each
 * would wait out the time limit in its turn, and `/metrics` or a stop would stand in line behind them all.
 */
function failingFast(connect: () => Promise<PostgresPoolClient>): () => Promise<PostgresPoolClient> {
  let silence: unknown;
  let triedAt = 0;
  let answeredAt = 0;
  const attempt = async (): Promise<PostgresPoolClient> => {
    const startedAt = performance.now();
    triedAt = startedAt;
    try {
      const client = await connect();
      silence = undefined;
      answeredAt = performance.now();
      return client;
    } catch (error) {
      const isSilent = performance.now() - startedAt > CONNECT_MS / 2;
      // An attempt that was lost says nothing, once a later one has got through.
      if (!isSilent) silence = undefined;
      else if (startedAt > answeredAt) silence = error;
      throw error;
    }
  };
  return () => {
    if (!silence) return attempt();
    if (performance.now() - triedAt > CONNECT_MS / MAX_CONNECTIONS)
      attempt().then((client) => client.release(), ignoreError);
    return Promise.reject(silence);
  };
}

class Client extends pg.Client {
  constructor(config?: pg.ClientConfig) {
    super(config);
    // A connection that breaks also fails its next query, which is where it is reported.
    this.on('error', ignoreError);
    // The driver leaves the socket open when it is its own side that gives up a sign-in.
    this.connection.on('error', () => this.connection.stream.destroy());
  }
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

/** Each connection is checked, since a failover can put another server behind the same name. */
async function checkServer(client: pg.ClientBase): Promise<void> {
  const facts = "select current_setting('server_encoding') as encoding, pg_is_in_recovery() as standby";
  const [{ encoding, standby }] = (await client.query(facts)).rows;
  // It answers however far behind it is, and a replica takes an answer to mean that it has missed no revocation.
  if (standby) throw unavailable('the server that answers is a standby, and not the primary');
  // In any other, one character in an agent's URL would be a record that the trail could never take.
  if (encoding !== 'UTF8') {
    throw unusable(
      `The shared database has the encoding ${encoding}, and Standin needs UTF8.`,
      'Make it with: createdb --encoding UTF8 --template template0 NAME',
    );
  }
}
