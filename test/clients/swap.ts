import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { filesIn, holding } from '../support/traces.ts';
import { echoOf } from './apis/echo.ts';
import { connected } from './ways.ts';

/** Runs a client in one of the ways that `connected` gives. The API must get the key, and the client only asterisks. */
export async function expectSwap(client, way) {
  const world = await connected(client.api, { service: client.service });
  const { api, key, cwd } = world;
  if (client.mcpBlock) {
    writeFileSync(join(cwd, 'mcp.json'), await world.command(['env', '--agent', 'bot', '--format', 'mcp']));
  }
  const { code, stdout, stderr } = await world[way](client.command);

  expect(code, stdout + stderr).toBe(0);
  expect(new Set(api.keys), stdout + stderr).toEqual(new Set([key]));
  const echo = echoOf('*'.repeat(key.length));
  for (const text of [echo, ...client.prints(echo)]) expect(stdout).toContain(text);
  expect(holding(key, { stdout, stderr, ...filesIn(cwd) })).toEqual([]);
  client.check?.(api);
}
