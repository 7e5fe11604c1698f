import { expect, onTestFinished, test } from 'vitest';
import { asOneWord, quoted } from '../../src/cli/agent-text.ts';
import { post } from '../support/agent.ts';
import { holdingScene } from '../support/approvals.ts';
import { standin } from '../support/cli.ts';

function terminalOf(columns) {
  const real = process.stdout.columns;
  process.stdout.columns = columns;
  onTestFinished(() => {
    process.stdout.columns = real;
  });
}

test.each([
  ['blanks', `a${' '.repeat(9)}Body  0`, ['| a         ', ': Body  0']],
  ['wide characters', '漢字漢字漢a', ['| 漢字漢字漢', ': a']],
  ['a pair of surrogates', '123456789🙂', ['| 123456789', ': 🙂']],
  ['spelled-out controls', '12345\t', ['| 12345\\u000', ': 9']],
  ['a full line, then an empty one', '1234567890\r\n', ['| 1234567890', '| ']],
])('a quote is broken before a terminal would wrap it: %s', (_, text, lines) => {
  terminalOf(12);
  expect(quoted(text).split('\n')).toEqual(lines);
});

test('a word has no blank of any kind', () => {
  expect(asOneWord('/a%20b \u00a0\u2800\u05d0')).toBe('/a%20b\\u0020\\u00a0\\u2800\\u05d0');
});

test("a held request cannot reorder its fields, or wrap into a line of Standin's own", async () => {
  const { hold, env } = await holdingScene({}, { tools: ['*'] });
  const forged = `${' '.repeat(200)}Secrets    none`;
  const params = { name: `merge${forged}`, arguments: ['\u05d0', 1, '\u0627', 2, forged] };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  const { id } = await hold('/merge', post(body, { 'X-Note': `a${forged}` }));

  const { stdout } = await standin(['approval', 'show', id], { env });
  const [summary, ...quotes] = stdout.trimEnd().split('\n\n');
  expect(summary.match(/Secrets +\w+/g)).toEqual(['Secrets    acme']);
  for (const line of quotes.join('\n').split('\n')) expect(line).toMatch(/^[|:] [ -~]{0,78}$/);
  expect(JSON.parse(quotes[1].slice(2).replaceAll('\n: ', '')).params).toEqual(params);
  expect((await standin(['approval', 'list'], { env })).stdout).toMatch(/ \(merge\S+\)\n$/);
});

test('audit show does not say that a held request sent its key', async () => {
  const { hold, env } = await holdingScene();
  const { approval } = await hold();
  const { stdout } = await standin(['audit', 'show', approval.requestId], { env });
  expect(stdout).toContain(`It waits for approval ${approval.id}`);
  expect(stdout).toMatch(/^If approved +acme v1/m);
  expect(stdout).not.toMatch(/^Sent/m);
});
