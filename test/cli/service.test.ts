import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { planUnit } from '../../src/launch/service.ts';
import { standin } from '../support/cli.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';

describe('service install', () => {
  const odd = { HOME: '/home/me', STANDIN_HOME: '/a b/100%/$HOME/"q"\\<&>' };

  test('it writes a unit for this vault, with no other variable in it', async () => {
    const [HOME, secret] = [tempFolder(), newKey()];
    const env = { HOME, STANDIN_HOME: join(HOME, 'vault'), STANDIN_TOKEN: secret, API_KEY: secret };
    const { stdout } = await standin(['service', 'install', '--json', '--', '--proxy', '127.0.0.1:9'], { env });
    const unit = readFileSync(JSON.parse(stdout).data.file, 'utf8');
    expect(unit).toMatch(/serve.*--proxy.*127\.0\.0\.1:9/s);
    expect(unit).toContain(env.STANDIN_HOME);
    expect(unit).not.toContain(secret);
    expect(await standin(['service', 'install', '--', '--no-such-flag'], { env })).toMatchObject({ code: 1 });
  });

  test('paths stay text', () => {
    expect(planUnit([], odd, 'linux').text).toContain('Environment="STANDIN_HOME=/a b/100%%/$HOME/\\"q\\"\\\\<&>"\n');
    expect(planUnit([], odd, 'darwin').text).toContain('<string>/a b/100%/$HOME/"q"\\&lt;&amp;&gt;</string>');
    expect(() => planUnit([], { STANDIN_HOME: '/a\nExecStartPre=/bin/id' }, 'linux')).toThrow('control character');
  });

  test('it refuses to write a secret', () => {
    expect(() => planUnit([], { STANDIN_MASTER_KEY: 'x' }, 'linux')).toThrow('no place for it');
    expect(() => planUnit(['--flag', 'http://me:password@proxy.test'], {}, 'linux')).toThrow('no place for it');
  });
});
