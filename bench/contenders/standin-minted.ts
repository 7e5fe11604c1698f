import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { standinWith } from './standin.ts';

/** Standin with the API's key as an OAuth token, to show what a minted token costs beside a static one. */
export const standinMinted = standinWith('standin-minted', async ({ key }) => {
  const token = JSON.stringify({ access_token: key, token_type: 'Bearer', expires_in: 86_400 });
  const issuer = createServer((_, response) => response.setHeader('content-type', 'application/json').end(token));
  await once(issuer.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = issuer.address() as AddressInfo;
  return {
    flags: ['--kind', 'oauth2', '--token-url', `http://127.0.0.1:${port}/token`],
    input: JSON.stringify({ client_id: 'bench', client_secret: randomBytes(24).toString('hex') }),
  };
});
