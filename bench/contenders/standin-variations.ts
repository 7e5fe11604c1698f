import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { crowd } from '../rig/crowd.ts';
import { newKey } from '../rig/keys.ts';
import { listenOnLoopback } from '../rig/ports.ts';
import { standinWith } from './standin.ts';

/** The API's key is an OAuth token. */
export const standinMinted = standinWith('standin-minted', {
  async credential({ key }) {
    const token = JSON.stringify({ access_token: key, token_type: 'Bearer', expires_in: 86_400 });
    const issuer = createServer((_, response) => response.setHeader('content-type', 'application/json').end(token));
    const port = await listenOnLoopback(issuer.unref());
    return {
      flags: ['--kind', 'oauth2', '--token-url', `http://127.0.0.1:${port}/token`],
      input: JSON.stringify({ client_id: 'bench', client_secret: newKey() }),
    };
  },
});

/** 10,000 more secrets and 1,000 more agents. */
export const standinCrowded = standinWith('standin-crowded', { prepare: crowd });

/** 1,000 rules for the API's own host, none of which matches. */
export const standinRules = standinWith('standin-rules', {
  prepare(installation, { port }) {
    const rules = Array.from({ length: 1000 }, (_, index) => ({
      host: `localhost:${port}`,
      path: index % 2 ? `/v1/resource-${index}/*` : `/v1/*/action-${index}`,
      action: index % 3 ? 'allow' : 'deny',
    }));
    const file = join(installation.folder, 'policy.json');
    writeFileSync(file, JSON.stringify({ name: 'long', rules }));
    return installation.command(['policy', 'apply', file, '--agent', 'bench']);
  },
});
