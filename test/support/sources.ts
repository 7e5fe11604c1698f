import { generateKeyPairSync, verify } from 'node:crypto';
import { withPlaceholder } from './agent.ts';
import { mockApi } from './mock-api.ts';
import { startStandin } from './standin.ts';
import { filesIn, holding } from './traces.ts';

/** A server with secret "acme" from `source`, bound to an API that echoes the credential it is sent. */
export async function sourced(source, value, more = {}) {
  const api = await mockApi((request, response) => response.end(request.headers.authorization));
  const standin = await startStandin();
  const { bot } = await standin.connect(api, { value, source, ...more });
  const call = () => bot.request(api.url, withPlaceholder);
  return {
    ...standin,
    api,
    bot,
    call,
    /** The key that the API gets now, or false. */
    sent: async () => (await call()).status === 200 && api.requests.at(-1).headers.authorization.slice(7),
    /** What the agent and the operator are told when there is no value. */
    failure: async () => ({
      ...JSON.parse((await call()).text),
      problem: (await standin.admin('secret.show', { name: 'acme' })).problem,
    }),
    /** The files and logs that hold `secret`. */
    tracesOf: (secret) => holding(secret, { ...filesIn(standin.home), logs: standin.logs.join() }),
  };
}

export function answer(response, status, body, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export function newRsaKey(type) {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { pem: privateKey.export({ type, format: 'pem' }), publicKey };
}

/** A JWT's header and claims, if that key signed it and it is valid now, for no longer than `seconds`. */
export function verifiedJwt(jwt, publicKey, seconds) {
  const [head, body, signature] = jwt.split('.');
  const [header, claims] = [head, body].map((part) => JSON.parse(Buffer.from(part, 'base64url').toString()));
  const now = Date.now() / 1000;
  const isSigned = verify('RSA-SHA256', Buffer.from(`${head}.${body}`), publicKey, Buffer.from(signature, 'base64url'));
  const isCurrent = claims.iat <= now && claims.exp > now && claims.exp - claims.iat <= seconds;
  return header.alg === 'RS256' && isSigned && isCurrent ? { header, claims } : undefined;
}
