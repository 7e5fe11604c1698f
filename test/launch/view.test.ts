import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { within } from '../../src/launch/confine/paths.ts';
import { seatbeltProfile } from '../../src/launch/confine/seatbelt.ts';
import { planView } from '../../src/launch/confine/view.ts';
import { trustFilesIn } from '../../src/launch/trust-files.ts';
import { tempFolder } from '../support/fixtures.ts';

/** A user's home with these files, or links where a target is given, and a project in it. */
function machine(files = {}) {
  const HOME = realpathSync(tempFolder());
  const at = (path) => join(HOME, path);
  for (const [path, target] of Object.entries({
    'project/file': '',
    '.ssh/id': '',
    'vault/master.key': '',
    ...files,
  })) {
    mkdirSync(dirname(at(path)), { recursive: true });
    if (target) symlinkSync(at(target), at(path));
    else writeFileSync(at(path), '', { mode: 0o755 });
  }
  const plan = ({ env, ...request } = {}) => {
    const defaults = { cwd: at('project'), read: [], write: [], serverPaths: [] };
    const view = planView({ ...defaults, ...request, env: { HOME, STANDIN_HOME: at('vault'), ...env } });
    const accessTo = (path) => {
      const mount = view.mounts.findLast((own) => within(at(path), own.path));
      if (!mount || view.hidden.some((secret) => within(at(path), secret))) return 'none';
      return mount.writable ? 'write' : 'read';
    };
    return { view, accessTo };
  };
  return { HOME, at, plan };
}

test('a tool brings its installation, and not the private files beside it', () => {
  const files = {
    '.nvm/bin/node': '',
    '.nvm/lib/npm.js': '',
    '.cargo/bin/cargo': '',
    '.cargo/credentials.toml': '',
    '.local/share/pipx/tool/bin/tool': '',
    '.local/share/pipx/tool/lib/code.py': '',
    '.local/share/mail/inbox': '',
    '.local/bin/tool': '.local/share/pipx/tool/bin/tool',
  };
  const { at, plan } = machine(files);
  const { accessTo } = plan({ env: { PATH: ['.nvm/bin', '.cargo/bin', '.local/bin'].map(at).join(':') } });
  expect(Object.keys(files).filter((file) => accessTo(file) !== 'read')).toEqual([
    '.cargo/credentials.toml',
    '.local/share/mail/inbox',
  ]);
  expect(['project/file', '.ssh/id'].map(accessTo)).toEqual(['write', 'none']);
});

test('a link that the agent left on PATH mounts nothing', () => {
  const { at, plan } = machine({ 'project/linked': '.ssh', 'project/bin/tool': '.ssh/id' });
  const { accessTo, view } = plan({ env: { PATH: `${at('project/linked')}:${at('project/bin')}:.` } });
  expect([accessTo('.ssh/id'), view.path]).toEqual(['none', []]);
});

test("every vault, key and keychain stays hidden in a shared home, the server's too", () => {
  const secrets = [
    '.local/share/standin/vault.db',
    '.config/standin/master.key',
    '.local/share/keyrings/login',
    'a.key',
    'b.key',
  ];
  const { HOME, at, plan } = machine(Object.fromEntries(secrets.map((file) => [file, ''])));
  const { accessTo, view } = plan({ cwd: HOME, env: { STANDIN_MASTER_KEY_FILE: 'a.key' }, serverPaths: [at('b.key')] });
  expect([...secrets, 'vault/master.key'].filter((file) => accessTo(file) !== 'none')).toEqual([]);
  expect(view.warnings).toEqual([expect.stringContaining('whole home folder')]);
});

test('what cannot be shared safely is refused', () => {
  const { at, plan } = machine({ 'project/link': 'vault' });
  expect(() => plan({ cwd: '/' })).toThrow('cannot be shared');
  expect(() => plan({ read: [at('vault/master.key')] })).toThrow('holds keys');
  expect(() => plan({ write: ['missing'] })).toThrow('does not exist');
  expect(() => plan({ env: { STANDIN_HOME: at('project/link') } })).toThrow('could replace');
});

test('the macOS profile denies by default, opens one port, and hides the vault after it shares the folder', () => {
  const name = 'a") (allow default) ("';
  const { HOME, at, plan } = machine({ [`${name}/file`]: '' });
  const { view } = plan({ cwd: HOME, read: [name] });
  const request = { view, trust: trustFilesIn(at('vault/trust')), agentHome: at('vault/homes/bot') };
  const { text, parameters } = seatbeltProfile(request, 4321);
  expect(text).toMatch(/^\(version 1\)\n\(deny default\)\n/);
  expect(text).not.toContain(HOME);
  expect(text).not.toMatch(/allow default|SecurityServer|securityd|mDNSResponder/);
  expect(text.split('(').length).toBe(text.split(')').length);
  expect(text.match(/^.*network.*$/gm)).toEqual(['(allow network-outbound (remote tcp "localhost:4321"))']);

  const rules = text.replace(/\(param "P(\d+)"\)/g, (_, index) => parameters[index].replace(/^P\d+=/, '')).split('\n');
  const order = [
    `(allow file-write* (subpath ${HOME}))`,
    `(deny file-read* file-write* (subpath ${at('vault')}))`,
    `(allow file-read* file-write* (subpath ${at('vault/homes/bot')}))`,
  ];
  expect(rules.filter((rule) => order.includes(rule))).toEqual(order);
});
