import { TestAgent } from '../support/agent.ts';
import { newKey } from '../support/fixtures.ts';
import { mockAuthority } from '../support/mock-api.ts';
import { startStandin } from '../support/standin.ts';

/** A server with OneCLI's routes on, and a client that holds their key. */
export async function gateway(terms = {}, options = {}) {
  const standin = await startStandin(options);
  const { env: settings } = await standin.admin('onecli.enable', terms);
  const ask = async (line, body, key = settings.ONECLI_API_KEY) => {
    const [method, path] = line.split(' ');
    const url = settings.ONECLI_URL + (/^\/(api|v1|admin)\//.test(path) ? path : `/v1${path}`);
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    return { status: response.status, text, json: /^[[{]/.test(text) ? JSON.parse(text) : undefined };
  };
  return {
    ...standin,
    settings,
    ask,
    /** Announces an agent, and gives a client with no more than its container would have. */
    async spawn(identifier = 'main', more = {}) {
      await ask('POST /agents', { name: `Group ${identifier}`, identifier, ...more });
      const { env, caCertificate } = (await ask(`GET /container-config?agent=${identifier}`)).json;
      const { password: token, origin: proxyUrl } = new URL(env.HTTPS_PROXY);
      return Object.assign(new TestAgent({ agent: identifier, token, proxyUrl, caCertificate }), { env });
    },
    /** Creates a secret as OneCLI's command does. Only the operator can then let it reach a mock on loopback. */
    async store(api, fields = {}) {
      const injectionConfig = { headerName: 'Authorization', valueFormat: 'Bearer {value}' };
      const input = {
        name: 'Acme key',
        type: 'generic',
        value: newKey(),
        hostPattern: api.host,
        injectionConfig,
        ...fields,
      };
      const { json: row } = await ask('POST /secrets', input);
      await standin.admin('secret.update', {
        name: row.id,
        value: input.value,
        allowPrivate: true,
        upstreamCa: mockAuthority.ca,
      });
      return { row, id: row.id, key: input.value };
    },
  };
}
