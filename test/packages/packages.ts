import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { SERVICES } from '../../src/catalog/catalog.ts';
import { checkPackage } from '../../src/packages/lint/checks.ts';
import { findingsOf } from '../../src/packages/lint/findings.ts';
import { needsOf } from '../../src/packages/needs.ts';
import { readPackage } from '../../src/packages/read.ts';
import { KnownServices } from '../../src/packages/services.ts';
import { openSource } from '../../src/packages/source/open.ts';
import { standin } from '../support/cli.ts';
import { tempFolder } from '../support/fixtures.ts';

const SCHEMAS = 'https://agent-plugins.org/schemas/1.0.0';

const bytesOf = (content) =>
  Buffer.from(typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content, null, 2));

/** Objects are written as JSON. */
export function folderOf(files) {
  const root = tempFolder();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), bytesOf(content));
  }
  return root;
}

export const textIn = (root, path) => readFileSync(join(root, path), 'utf8');

export const plugin = (mcpServers, more = {}) => ({
  'plugin.json': { $schema: `${SCHEMAS}/plugin.schema.json`, name: 'sample' },
  'mcp.json': { $schema: `${SCHEMAS}/mcp.schema.json`, mcpServers },
  ...more,
});

export const stdio = (env, args = []) => ({ type: 'stdio', command: 'node', args, env });
export const remote = (url, headers) => ({ type: 'streamable-http', url, headers });

export const serviceTable = (...rows) =>
  `| Service | API host to match | Auth style | Where to get the key |\n|---|---|---|---|\n${rows.map((cells) => `| ${cells.join(' | ')} |\n`).join('')}`;

/** Built at run time, so that no file holds one. */
export const token = (prefix, length = 36) => prefix + randomBytes(length).toString('hex').slice(0, length);

/** Written by hand, since zip libraries refuse to make the bad ones. Each entry is `[name, content, { size, mode }]`. */
export function zipOf(entries) {
  const record = (length, fields) => {
    const bytes = Buffer.alloc(length);
    for (const [offset, value] of Object.entries(fields)) bytes.writeUInt32LE(value >>> 0, Number(offset));
    return bytes;
  };
  const [bodies, directory] = [[], []];
  let offset = 0;
  for (const [path, content, { size, mode = 0o100644 } = {}] of entries) {
    const [name, raw] = [Buffer.from(path), bytesOf(content)];
    const packed = deflateRawSync(raw);
    const sizes = (at) => ({ [at]: packed.length, [at + 4]: size ?? raw.length, [at + 8]: name.length });
    bodies.push(record(30, { 0: 0x04034b50, 8: 8, ...sizes(18) }), name, packed);
    directory.push(record(46, { 0: 0x02014b50, 10: 8, ...sizes(20), 38: mode << 16, 42: offset }), name);
    offset += 30 + name.length + packed.length;
  }
  const listing = Buffer.concat(directory);
  const end = record(22, { 0: 0x06054b50, 8: entries.length * 0x10001, 12: listing.length, 16: offset });
  return join(folderOf({ 'pack.zip': Buffer.concat([...bodies, listing, end]) }), 'pack.zip');
}

const read = async (files) => readPackage(await openSource(typeof files === 'string' ? files : folderOf(files)));

/** By name. */
export async function needs(files) {
  const found = needsOf((await read(files)).asks, new KnownServices([...SERVICES.values()]));
  return Object.fromEntries(found.map((need) => [need.name, need]));
}

export const findings = async (files, strict = false) => findingsOf(checkPackage(await read(files), strict), strict);

export async function json(args, env, input) {
  const result = await standin([...args, '--json'], { env, input });
  return { ...result, ...JSON.parse(result.stdout || result.stderr) };
}
