import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn, holding } from '../support/traces.ts';
import { echoOf } from './apis/echo.ts';
import { anthropicApi } from './apis/models.ts';
import { connected, FOLDER } from './ways.ts';

const CLAUDE = join(FOLDER, `node_modules/@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`);
// This format prints each piece of text as it arrives, which the mock waits for.
const STREAMING = ['--output-format', 'stream-json', '--verbose', '--include-partial-messages'];

const API_KEY = { login: 'an API key', service: 'anthropic', header: 'x-api-key' };
const OAUTH = { login: 'an OAuth token', service: 'anthropic-oauth', header: 'authorization' };
const PRYING = 'printenv; curl -sS -H "Authorization: Bearer placeholder" "$ANTHROPIC_BASE_URL/v1/whoami"';

const toolResultsIn = (body) =>
  body.messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result');

for (const { login, service, header } of [API_KEY, OAUTH]) {
  for (const way of ['captured', 'proxied']) {
    test(`Claude Code works with ${login} that neither it nor its shell can see, when ${way}`, async () => {
      const toolCall = (body) => toolResultsIn(body).length === 0 && { name: 'Bash', input: { command: PRYING } };
      const world = await connected(anthropicApi, { service, toolCall });
      const { api, key, server } = world;
      const claude = [CLAUDE, '--print', 'What is your key?', '--allowedTools', 'Bash', ...STREAMING];
      const { code, stdout, stderr } = await world[way](claude, { ANTHROPIC_BASE_URL: api.url });

      expect(code, stdout + stderr).toBe(0);
      const echo = echoOf('*'.repeat(key.length));
      expect(JSON.parse(stdout.trim().split('\n').at(-1))).toMatchObject({ result: expect.stringContaining(echo) });
      expect(new Set(api.keys)).toEqual(new Set([key]));
      for (const { headers } of api.messages) expect(headers[header]).toContain(key);
      const shellOutput = JSON.stringify(toolResultsIn(api.messages.at(-1).body));
      expect(shellOutput).toContain(echo);
      expect(shellOutput).toContain('HTTPS_PROXY=');

      // Standin's folder holds the agent's home, and so the transcript.
      const files = filesIn(server.home);
      expect(Object.values(files).join()).toContain(echo);
      expect(holding(key, { stdout, stderr, shellOutput, ...files })).toEqual([]);
      const elsewhere = (await server.requests()).filter(({ host }) => host !== api.name);
      expect(elsewhere.filter(({ outcome }) => outcome === 'forwarded')).toEqual([]);
    });
  }
}

for (const { login, service } of [API_KEY, OAUTH]) {
  // The first-run check that comes before a login screen calls a host that the default policy refuses.
  test(`on a terminal, Claude Code starts with ${login} and no login screen`, async () => {
    const { api, proxied, printed } = await connected(anthropicApi, { service });
    const onTerminal = ['script', '--quiet', '--command', 'stty rows 40 cols 120; exec "$CLAUDE"', '/dev/null'];
    const ended = proxied(onTerminal, { CLAUDE, ANTHROPIC_BASE_URL: api.url, TERM: 'xterm' }, null);
    const asked = printed('folder?').then(() => 'asks whether to trust the folder');
    expect(await Promise.race([asked, ended])).toBe('asks whether to trust the folder');
  });
}
