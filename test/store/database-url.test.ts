import { expect, test } from 'vitest';
import { parseDatabaseUrl } from '../../src/store/database-url.ts';

test.each([
  ['db.example.com/d', true],
  ['db/d', true],
  ['10.0.0.5/d', true],
  ['[fd00::5]/d', true],
  ['db.localhost/d', true],
  ['127.999.0.1/d', true],
  ['localhost/d?host=db.example.com', true],
  ['db.example.com/d?sslmode=', true],
  ['localhost/d?sslmode=require', true],
  ['localhost/d?sslrootcert=system', true],
  ['localhost/d', false],
  ['127.0.0.1:6432/d', false],
  ['[::1]/d', false],
  ['%2Frun%2Fpostgresql/d', false],
  ['db.example.com/d?sslmode=disable', false],
])('TLS to %s: %s', (rest, hasTls) => {
  expect(parseDatabaseUrl(`postgres://u:p@${rest}`).tls !== undefined).toBe(hasTls);
});

test.each([
  ...['prefer', 'allow', 'no-verify', 'verify_full'].map((mode) => `u:hunter2@db/d?sslmode=${mode}`),
  'u:hunter2@db/d?sslmode=require&uselibpqcompat=true',
  'u:hunter2@db/d?sslmode=require&sslmode=disable',
  'u:hunter2@db/d?ssl=0',
  'u:hunter2@db/d?query_timeout=0',
  'u:hunter2@db/d?port=hunter2',
  'u@db/d?password=a&hunter2',
  'u:hunter2@db',
  'db/d?password=hunter2',
  '/d?user=u&password=hunter2',
])('postgres://%s is refused, and not quoted', (rest) => {
  const refusal = { code: 'database_url_invalid', message: expect.not.stringContaining('hunter2') };
  expect(() => parseDatabaseUrl(`postgres://${rest}`)).toThrow(expect.objectContaining(refusal));
});

test('a URL as a file holds it is read, with its escapes undone', () => {
  expect(parseDatabaseUrl('\uFEFFpostgresql://me%40corp:a%2Fb%z@[::1]/my%20vault\r\n')).toMatchObject({
    user: 'me@corp',
    password: 'a/b%z',
    host: '::1',
    port: 5432,
    database: 'my vault',
  });
  expect(parseDatabaseUrl('postgres:///d?host=/run/postgresql&user=u')).toMatchObject({ host: '/run/postgresql' });
});
