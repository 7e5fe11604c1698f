import { unescape as percentDecode } from 'node:querystring';
import { invalid } from '../errors.ts';
import { Plaintext } from '../redact/plaintext.ts';

/** The proxy blanks out of requests whatever the redactor knows, so a password like `postgres` is known only in its URL. */
const KNOWN_ALONE_FROM = 16;

/** The error never quotes the text, which holds a password. */
export function parseDatabaseUrl(text: string): URL {
  const url = URL.parse(text.trim());
  // A `/`, `?` or `#` in a password ends the authority early, and part of the password would pass for a host or a name.
  if (url && /^postgres(ql)?:$/.test(url.protocol) && !/[@#]/.test(url.pathname + url.search + url.hash)) return url;
  throw invalid(
    'database_url_invalid',
    'STANDIN_DATABASE_URL is not a PostgreSQL URL.',
    'Write postgres://USER:PASSWORD@HOST:5432/DATABASE, with the password percent-encoded. To use SQLite, unset it.',
  );
}

export function passwordsIn(text: string): Plaintext[] {
  const { username, password, searchParams } = parseDatabaseUrl(text);
  const forms = (value: string, inUrl: string): string[] =>
    value === '' ? [] : value.length >= KNOWN_ALONE_FROM ? [value] : [inUrl];
  return [
    ...[password, percentDecode(password)].flatMap((value) => forms(value, `${username}:${value}@`)),
    ...searchParams.getAll('password').flatMap((value) => forms(value, `password=${value}`)),
  ].map((form) => new Plaintext(form));
}
