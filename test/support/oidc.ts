import { generateKeyPairSync } from 'node:crypto';
import http from 'node:http';
import Provider from 'oidc-provider';
import { vi } from 'vitest';
import { newKey } from './fixtures.ts';
import { listen, mockApi } from './mock-api.ts';

const signingKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ format: 'jwk' });
const SCOPES = ['openid', 'offline_access', 'read', 'write'];
const DAY = 86_400;

/**
 * A real authorization server, and an API that takes its tokens and answers with their scopes. Refresh tokens are good
 * once, and a second use revokes the whole grant. `grants` lists the grant type of each token issued.
 */
export async function authorizationServer({ client: more = {}, respond } = {}) {
  const server = await listen(http.createServer(), '127.0.0.1', 'http');
  const client = { client_id: 'standin', client_secret: newKey('cs+/ ') };
  // It warns that its in-memory store and its sign-in pages are not for production.
  const warnings = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const provider = new Provider(server.url, {
    clients: [
      {
        ...client,
        application_type: 'native',
        redirect_uris: ['http://127.0.0.1/callback'],
        grant_types: [
          'authorization_code',
          'refresh_token',
          'client_credentials',
          'urn:ietf:params:oauth:grant-type:device_code',
        ],
        ...more,
      },
    ],
    clientDefaults: { id_token_signed_response_alg: 'ES256' },
    jwks: { keys: [signingKey] },
    cookies: { keys: [newKey()] },
    scopes: SCOPES,
    rotateRefreshToken: true,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: {
      AccessToken: 3600,
      ClientCredentials: 3600,
      RefreshToken: DAY,
      Grant: DAY,
      Session: DAY,
      Interaction: DAY,
      IdToken: DAY,
      DeviceCode: DAY,
    },
    features: {
      clientCredentials: { enabled: true },
      deviceFlow: { enabled: true },
      registration: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ scope: 'read write', audience }) },
    },
  });
  warnings.mockRestore();
  server.server.on('request', provider.callback());
  const grants = [];
  provider.on('grant.success', ({ oidc }) => grants.push(oidc.params.grant_type));

  const api = await mockApi(async (request, response) => {
    if (respond?.(request, response)) return;
    const value = request.headers.authorization?.slice(7) ?? '';
    const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
    response.writeHead(token ? 200 : 401).end([token?.scope, token?.aud].filter(Boolean).join(' for '));
  });

  /** As if a user had signed in earlier. */
  async function refreshToken(scope = 'offline_access read') {
    const grant = new provider.Grant({ accountId: 'user', clientId: client.client_id });
    grant.addOIDCScope(scope);
    const owner = { accountId: 'user', client: await provider.Client.find(client.client_id) };
    return new provider.RefreshToken({
      ...owner,
      grantId: await grant.save(),
      scope,
      gty: 'authorization_code',
    }).save();
  }
  return { ...server, tokenUrl: `${server.url}/token`, provider, client, grants, api, refreshToken };
}
