import { readFileSync, writeFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineWriter } from '../../../src/audit/line-writer.ts';
import { LineReader } from '../../../src/audit/lines.ts';
import { decryptBackup } from '../../../src/backup/archive.ts';
import { StandinError } from '../../../src/errors.ts';
import { parsePolicy } from '../../../src/policy/parse.ts';
import { Plaintext } from '../../../src/redact/plaintext.ts';
import { Redactor } from '../../../src/redact/redactor.ts';
import {
  findings,
  folderOf,
  needs,
  plugin,
  remote,
  serviceTable,
  stdio,
  token,
  zipOf,
} from '../../packages/packages.ts';
import { ageFile, PASSPHRASE } from '../../support/backups.ts';
import { bytesOf, damaged, holds, JSON_PIECES, parsed } from './inputs.ts';

/** What it gives, or `undefined` if it is refused with a cause and a fix. Any other failure is the test's. */
async function orRefused(read) {
  try {
    return await read();
  } catch (error) {
    if (error instanceof StandinError && error.status === 400 && error.fix) return undefined;
    throw error;
  }
}

const YAML_PIECES = [
  ...'{}[]"\',:-?|>#&*!%\t\n\r',
  '&a ',
  '*a',
  '!!binary ',
  '!!set ',
  '<<: ',
  '---\n',
  '  ',
  '\ufeff',
];

test('a damaged policy is refused with its line, or is read as one that reads the same when saved', () => {
  const policy = `name: bot\ndefault: deny\nrules:\n  - { host: "*.a.test", methods: [GET], action: allow, limit: 6/hour }\n  - host: b.test:8\n    path: /a/*\n    tools: ["x_*"]\n    action: deny\n`;
  const samples = fc.constantFrom(policy, JSON.stringify(parsePolicy(policy, 'file'), null, 1));
  return holds([damaged(samples, YAML_PIECES)], (text) => {
    let read;
    try {
      read = parsePolicy(text, 'file');
    } catch (error) {
      expect(error).toMatchObject({ code: 'invalid_policy', message: expect.stringMatching(/^file:\d+: /) });
      return;
    }
    expect(parsePolicy(JSON.stringify(read), 'file')).toEqual(read);
  });
});

test('a journal line that a full disk or a crash has cut is no record, and a whole one is', () => {
  const writer = new LineWriter(new Redactor());
  const text = fc.string({ unit: fc.constantFrom(...JSON_PIECES, ',"kind":"a"}', ',"outcome":"a"}', 'é') });
  return holds([text, text, fc.noBias(fc.nat())], (path, reason, cut) => {
    const entry = writer.entry(32, 7, { kind: 'request', path, tools: [reason] });
    const result = writer.result(32, { outcome: 'failed', reason, echoed: [path] });
    const reader = new LineReader();
    expect(reader.entry(entry.slice(0, cut % entry.length))).toBeUndefined();
    const item = reader.entry(entry);
    expect(reader.finish(item, result.slice(0, cut % result.length))).toBe(false);
    expect([reader.finish(item, result), item.facts.result.reason]).toEqual([true, reason]);
  });
});

const dataKey = Buffer.alloc(32, 7);
const BACKUP = JSON.stringify({
  format: 'standin-backup',
  version: 1,
  schema: 1,
  createdAt: '2027-01-01T00:00:00Z',
  dataKey: dataKey.toString('base64'),
  records: [{ kind: 'agent', document: { name: 'bot' } }],
});
const open = (bytes) => orRefused(() => decryptBackup(bytes, new Plaintext(PASSPHRASE)));

test('a backup with any byte changed is refused', async () => {
  const file = readFileSync(await ageFile(BACKUP), 'latin1');
  // A second digit in the work factor would make it take seconds.
  const files = damaged(fc.constant(file)).filter((text) => !/^-> scrypt \S+ \d\d/m.test(text));
  const check = async (text) =>
    expect((await open(Buffer.from(text, 'latin1')))?.dataKey).toEqual(text === file ? dataKey : undefined);
  await holds([files], async (text) => void (await check(text)), 0.3);
});

test('a backup that holds a damaged text is refused, or gives what that text says', () =>
  holds(
    [damaged(fc.constant(BACKUP), JSON_PIECES)],
    async (text) => {
      const backup = await open(readFileSync(await ageFile(text)));
      if (backup) expect([backup.dataKey.length, backup.records]).toMatchObject([32, parsed(text).records]);
    },
    0.1,
  ));

const key = token('ghp_');
const servers = {
  a: stdio({ GITHUB_TOKEN: key }, ['--key', key]),
  b: remote('https://a.test/mcp', { 'X-Key': `\${A_KEY}` }),
};
const PACKAGE = {
  'mcp.json': JSON.stringify(plugin(servers)['mcp.json']),
  'openclaw.json': `{ env: { GITHUB_TOKEN: '${key}' }, /* c */ models: { providers: { a: { baseUrl: "https://a.test", apiKey: "\${A_KEY}" } } }, }`,
  '.security.yml': `model_list:\n  gpt:\n    api_keys: ["${key}"]\nchannels:\n  telegram: { token: '${key}' }\n`,
  '.env': `export GITHUB_TOKEN="${key}" # one\nB_API_KEY=\nURL=https://u:${key}@a.test/\n`,
  'README.md': `# Services\n\n${serviceTable(['Acme', '`api.acme.test`', '`Authorization: Bearer`', '[here](https://acme.test)'])}`,
  'SKILL.md': `---\nname: a\nmetadata: {"openclaw":{"requires":{"env":["A_KEY"]},"primaryEnv":"A_KEY"}}\n---\n\`\`\`sh\ncurl -H "Authorization: Bearer $A_KEY" https://api.a.test/v1\n\`\`\`\n`,
};

test.each(Object.keys(PACKAGE))('a damaged %s is read or remarked on, and no finding shows its key', (name) => {
  const folder = folderOf({});
  const check = async (text) => {
    writeFileSync(`${folder}/${name}`, text, 'latin1');
    await needs(folder);
    const found = await findings(folder);
    expect(JSON.stringify(found)).not.toContain(key);
    for (const { line } of found) expect(line).toBeLessThanOrEqual(text.split(/\r\n?|\n/).length);
  };
  return holds([damaged(fc.constant(PACKAGE[name]), [...YAML_PIECES.map(bytesOf), ...'`\\$=@/', '://'])], check, 0.2);
});

test('a damaged zip is refused with a cause, or read', () => {
  const file = zipOf(Object.entries(PACKAGE));
  const check = async (bytes) => {
    writeFileSync(file, bytes, 'latin1');
    expect((await orRefused(() => findings(file))) ?? []).toBeInstanceOf(Array);
  };
  return holds([damaged(fc.constant(readFileSync(file, 'latin1')), ['\xff\xff', '../', '\0\0\0'])], check, 0.2);
});
