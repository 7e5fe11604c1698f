import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LIMITS } from '../../src/packages/source/entry.ts';
import { openSource } from '../../src/packages/source/open.ts';
import { folderOf, zipOf } from './packages.ts';

const LINK = { mode: 0o120777 };
const pathsIn = async (path) => (await openSource(path)).files.map((file) => file.path);

test('reads text, and names the binary files and tool folders that it passes over', async () => {
  const root = folderOf({ 'a/b.md': 'x', 'bin/server': Buffer.alloc(64), 'node_modules/c.js': 'x' });
  truncateSync(join(root, 'bin/server'), LIMITS.fileBytes * 4);
  execFileSync('mkfifo', [join(root, 'pipe')]);
  expect(await openSource(root)).toMatchObject({
    files: [{ path: 'a/b.md' }],
    skipped: ['bin/server', 'node_modules', 'pipe'],
  });
  await expect(openSource(join(root, 'pipe'))).rejects.toThrow(/neither a file nor a folder/);
});

test('reads a link to a file of its own, and does not loop on links to folders', async () => {
  const root = folderOf({ 'real.json': '{}' });
  symlinkSync('real.json', join(root, 'mcp.json'));
  symlinkSync('.', join(root, 'again'));
  symlinkSync('loop', join(root, 'loop'));
  expect(await pathsIn(root)).toEqual(['mcp.json', 'real.json']);
});

test.each(['../outside.txt', '..', '../absent', 'sub/up/../outside.txt'])('refuses a link to %s', async (target) => {
  const root = join(folderOf({ 'outside.txt': 'x', 'package/sub/a': 'x' }), 'package');
  symlinkSync('..', join(root, 'sub/up'));
  symlinkSync(target, join(root, 'link'));
  await expect(openSource(root)).rejects.toMatchObject({
    code: 'package_unsafe',
    message: expect.stringMatching(/link is a link that leaves/),
  });
});

test('refuses an oversized config, though it starts like a binary file', async () => {
  const root = folderOf({ 'mcp.json': '' });
  truncateSync(join(root, 'mcp.json'), 2 ** 32);
  await expect(openSource(root)).rejects.toThrow(/mcp.json is over 8 MiB/);
});

test('refuses folders that are too deep', () =>
  expect(openSource(folderOf({ [`${'a/'.repeat(70)}b`]: '' }))).rejects.toThrow(/over 64 deep/));

test('reads a zip, with its links', async () => {
  const zip = zipOf([
    ['p/', ''],
    ['p/a.md', 'x'],
    ['p/b.md', 'a.md', LINK],
    ['__MACOSX/p/._a.md', 'x'],
  ]);
  expect(await pathsIn(zip)).toEqual(['p/a.md', 'p/b.md']);
});

test.each([
  ['a bomb', [['a.txt', Buffer.alloc(4 << 20, 'a')]], /zip bomb/],
  ['many small bombs', [1, 2, 3, 4].map((name) => [`${name}.txt`, Buffer.alloc(1 << 20, 'a')]), /zip bomb/],
  ['a bomb that lies about its size', [['a.txt', Buffer.alloc(4 << 20, 'a'), { size: 4000 }]], /size that it declares/],
  ['more packed bytes than it unpacks to', [['a.txt', randomBytes(4096), { size: 1 }]], /padded/],
  [
    'a link that leaves by way of another',
    [
      ['a/up', '..', LINK],
      ['b', 'a/up/../c', LINK],
    ],
    /b is a link that leaves/,
  ],
  [
    'an entry behind a link',
    [
      ['a/up', '..', LINK],
      ['a/up/b', '../c', LINK],
    ],
    /behind a link/,
  ],
  ['a very long path', [['a'.repeat(2000), 'x']], /over 1024 characters/],
  ['a path that climbs', [['../a.md', 'x']], /invalid relative path/],
  ['a path that climbs by backslash', [['a\\..\\..\\b.md', 'x']], /invalid relative path/],
  ['an absolute path', [['/a.md', 'x']], /absolute path/],
  ['a link that leaves', [['a/b', '../../c', LINK]], /link that leaves/],
  [
    'a name that is there twice',
    [
      ['mcp.json', '{}'],
      ['./mcp.json', '{}'],
    ],
    /twice/,
  ],
])('refuses a zip with %s', (_, entries, cause) => expect(openSource(zipOf(entries))).rejects.toThrow(cause));

test('says what is wrong with a path', async () => {
  const root = folderOf({ 'cut.zip': 'PK\x03\x04 and no more' });
  await expect(openSource(join(root, 'absent'))).rejects.toThrow(/no such file/);
  await expect(openSource(join(root, 'cut.zip'))).rejects.toMatchObject({ code: 'package_unreadable' });
});
