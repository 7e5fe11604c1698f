import { newKey } from './fixtures.ts';
import { mockApi } from './mock-api.ts';

/**
 * A token endpoint that rotates its refresh token on every call. `issuer.answer(reply, form, headers)` can give another
 * `[status, body]`, or nothing to hang up. `issued` has every reply that was offered to it.
 */
export async function mockIssuer() {
  const issuer = { issued: [], forms: [], answer: (reply) => [200, reply] };
  const server = await mockApi(async ({ headers }, response, text) => {
    const form = Object.fromEntries(new URLSearchParams(text));
    const reply = { access_token: newKey('at_'), refresh_token: newKey('rt_'), token_type: 'Bearer', expires_in: 3600 };
    issuer.forms.push(form);
    issuer.issued.push(reply);
    const [status, body] = (await issuer.answer(reply, form, headers)) ?? [];
    if (status) response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
    else response.destroy();
  });
  return Object.assign(issuer, server, { tokenUrl: `${server.url}/token` });
}
