import { describe, expect, test } from 'vitest';
import { CLIENTS } from './clients.ts';
import { expectSwap } from './swap.ts';
import { connected } from './ways.ts';

const works = ({ env }) => env === 'yes';

describe('with only the variables from standin env', () => {
  for (const client of CLIENTS.filter(works)) {
    test(`${client.name} sends the key and never sees it`, () => expectSwap(client, 'withVariables'));
  }

  for (const client of CLIENTS.filter((client) => !works(client))) {
    test(`${client.name} fails, and sends no key`, async () => {
      // It may go direct, and this name needs no DNS.
      const { api, withVariables } = await connected(client.api, { name: 'localhost', service: client.service });
      const { code, stdout, stderr } = await withVariables(client.command);
      expect(code).not.toBe(0);
      // Either it went direct and does not know the mock's own CA, or it cannot give the proxy its token.
      expect(stdout + stderr).toMatch(/certificate|\b407\b|fetch failed/i);
      expect(api.keys).toEqual([]);
    });
  }
});
