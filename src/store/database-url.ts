import { isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { invalid, type StandinError } from '../errors.ts';
import { isLoopbackName } from '../policy/hosts.ts';
import { Plaintext } from '../redact/plaintext.ts';
import { bareHost } from '../url-host.ts';

/** The proxy blanks out of requests whatever the redactor knows, so a password like `postgres` is known only in its URL. */
const KNOWN_ALONE_FROM = 16;

const TLS_FILES = ['sslrootcert', 'sslcert', 'sslkey'] as const;
const PARAMETERS = ['host', 'port', 'user', 'password', 'options', 'application_name', 'sslmode', ...TLS_FILES];
/** libpq checks less under the first two. Here each checks the chain and the name. */
const TLS_MODES = ['require', 'verify-ca', 'verify-full'];

const SHAPE = 'Write postgres://USER:PASSWORD@HOST:5432/DATABASE, with the password percent-encoded.';

export type TlsFiles = Readonly<Partial<Record<(typeof TLS_FILES)[number], string>>>;

/** All that decides where Standin connects, and how safely. The driver would fill any gap from `PG*` variables. */
export interface DatabaseAddress {
  /** A name, an address, or the folder of a Unix socket. */
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string;
  readonly database: string;
  readonly options: string | undefined;
  readonly applicationName: string;
  /** Absent for cleartext. */
  readonly tls: TlsFiles | undefined;
}

export function parseDatabaseUrl(text: string): DatabaseAddress {
  const url = urlIn(text);
  const given = Object.fromEntries([...url.searchParams].filter(([, value]) => value !== ''));
  const names = [...url.searchParams.keys()];
  if (names.some((name, index) => !PARAMETERS.includes(name) || names.indexOf(name) < index))
    throw faulty('has a parameter that is unknown, or given twice', `Standin knows ${PARAMETERS.join(', ')}.`);
  const host = given.host ?? percentDecode(bareHost(url));
  const port = Number(given.port ?? (url.port || 5432));
  const user = given.user ?? percentDecode(url.username);
  const database = percentDecode(url.pathname.slice(1));
  if (!host || !user || !database) throw faulty('must name a user, a host and a database', SHAPE);
  if (!Number.isInteger(port) || port < 1 || port > 65_535) throw faulty('has no valid port', SHAPE);
  return {
    host,
    port,
    user,
    password: given.password ?? percentDecode(url.password),
    database,
    options: given.options,
    applicationName: given.application_name ?? 'standin',
    tls: tlsFor(host, given),
  };
}

export function passwordsIn(text: string): Plaintext[] {
  const { username, password, searchParams } = urlIn(text);
  const forms = (value: string, inUrl: string): string[] =>
    value === '' ? [] : value.length >= KNOWN_ALONE_FROM ? [value] : [inUrl];
  return [
    ...[password, percentDecode(password)].flatMap((value) => forms(value, `${username}:${value}@`)),
    ...searchParams.getAll('password').flatMap((value) => forms(value, `password=${value}`)),
  ].map((form) => new Plaintext(form));
}

function urlIn(text: string): URL {
  const url = URL.parse(text.trim());
  // A `/`, `?` or `#` in a password ends the authority early, and part of the password would pass for a host or a name.
  if (url && /^postgres(ql)?:$/.test(url.protocol) && !/[@#]/.test(url.pathname + url.search + url.hash)) return url;
  throw faulty('is not a PostgreSQL URL', `${SHAPE} To use SQLite, unset it.`);
}

/** Whoever is on the way to a database in the clear can ask for its password, and can keep a revocation from a replica. */
function tlsFor(host: string, { sslmode, sslrootcert, sslcert, sslkey }: Record<string, string>): TlsFiles | undefined {
  if (sslmode === 'disable') return undefined;
  if (sslmode !== undefined && !TLS_MODES.includes(sslmode)) {
    throw faulty(
      'has an sslmode that is unknown, or under which anyone could pose as the database',
      "Write sslmode=verify-full, and sslrootcert=FILE if the database's CA is not a public one.",
    );
  }
  // Any other name, even one below `localhost`, is the resolver's to place.
  const isLocal = host.startsWith('/') || host === 'localhost' || (isIP(host) !== 0 && isLoopbackName(host));
  if (isLocal && !(sslmode ?? sslrootcert ?? sslcert ?? sslkey)) return undefined;
  return { sslrootcert: sslrootcert === 'system' ? undefined : sslrootcert, sslcert, sslkey };
}

/** It never quotes the text, any part of which may be a password. */
const faulty = (cause: string, fix: string): StandinError =>
  invalid('database_url_invalid', `STANDIN_DATABASE_URL ${cause}.`, fix);
