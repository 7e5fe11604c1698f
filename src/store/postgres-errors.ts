import pg from 'pg';
import { codeOf, invalid, messageOf, StandinError } from '../errors.ts';

/** SQLSTATEs: connection, resources, shutdown or time limit, a database that is read-only, an idle transaction ended. */
const PASSING = /^(08|53|57|25006|25P03)/;
/** A wrong user, password, database or schema. */
const MISCONFIGURED = /^(28|3D|3F)/;
/** A right that the role lacks, or a table whose name is taken. */
const NOT_OURS = /^(42501|42P07)/;
/** Node's and OpenSSL's codes for a certificate or a key that will not do. */
const BAD_CERTIFICATE = /CERT|^UNABLE_TO_|^ERR_OSSL_|UNKNOWN_CA|^INVALID_(CA|PURPOSE)/;
/** The driver gives this one no code. */
const NO_TLS = 'The server does not support SSL connections';

export const unusable = (message: string, fix = 'Check STANDIN_DATABASE_URL.'): StandinError =>
  invalid('database_unusable', message, fix);

export const unavailable = (cause: string): StandinError =>
  new StandinError(
    503,
    'database_unavailable',
    `The shared database is out of reach: ${cause}.`,
    'Check PostgreSQL and the way to it. If you asked for a change, it may have been made: look before you repeat it.',
  );

/** Tells what may pass from what the operator must mend. A fault of the query itself is given back as it is. */
export function translated(error: unknown): unknown {
  if (error instanceof StandinError) return error;
  const code = codeOf(error) ?? '';
  const cause = messageOf(error) || code;
  if (error instanceof pg.DatabaseError) {
    const refused = `The shared database refused Standin: ${cause}.`;
    if (MISCONFIGURED.test(code)) return unusable(refused);
    if (NOT_OURS.test(code)) return unusable(refused, 'Give Standin a database of its own, owned by its role.');
    return PASSING.test(code) ? unavailable(cause) : error;
  }
  if (cause !== NO_TLS && !BAD_CERTIFICATE.test(code)) return unavailable(cause);
  return unusable(
    `TLS to the shared database failed: ${cause}.`,
    cause === NO_TLS
      ? 'Turn on ssl in PostgreSQL. If something else protects the way to it, put sslmode=disable in STANDIN_DATABASE_URL.'
      : "In STANDIN_DATABASE_URL, use a host that the database's certificate names, give its CA as sslrootcert=FILE, and check any sslcert and sslkey.",
  );
}
