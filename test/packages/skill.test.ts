import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { scene } from '../support/scene.ts';
import { findings, textIn } from './packages.ts';

const ROOT = join(import.meta.dirname, '../..');
const skill = textIn(ROOT, 'skills/skills/standin/SKILL.md');

test('the skill is an Agent Plugin that passes --strict', async () => {
  expect(JSON.parse(textIn(ROOT, 'skills/plugin.json'))).toMatchObject({
    $schema: 'https://agent-plugins.org/schemas/1.0.0/plugin.schema.json',
    name: 'standin',
  });
  expect(parse(skill.split('---')[1])).toMatchObject({
    name: 'standin',
    description: expect.stringMatching(/^.{1,1024}$/),
  });
  expect(await findings(join(ROOT, 'skills'), true)).toEqual([]);
});

test('each refusal that it names is one that the proxy gives', () => {
  const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((path) => path.endsWith('.ts'));
  const source = files.map((path) => textIn(ROOT, `src/${path}`)).join('');
  const codes = skill.match(/^\| `\w+_.*?\|/gm).flatMap((cell) => cell.match(/\w+/g));
  expect(codes.length).toBeGreaterThan(10);
  expect(codes.filter((code) => !source.includes(`'${code}'`))).toEqual([]);
});

test('its query gives the fields that it describes', async () => {
  const { bot } = await scene();
  const { services } = JSON.parse((await bot.request(/curl -s (\S+)/.exec(skill)[1])).text);
  expect(Object.keys(services[0]).filter((field) => !skill.includes(`\`${field}\``))).toEqual([]);
});
