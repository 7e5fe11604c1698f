import { describe, expect, test } from 'vitest';
import { run, standin } from '../support/cli.ts';
import { basic } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { installed } from '../support/programs.ts';
import { keyIn, scene } from '../support/scene.ts';
import { MiB } from '../support/streams.ts';

/** curl with only the variables from `standin env`. Its hosts are loopback, in case it should go direct. */
async function curlScene(respond, options) {
  const world = await scene(respond, options);
  const variables = JSON.parse((await standin(['env', '--agent', 'bot', '--json'], world)).stdout).data.env;
  const curl = (args, input) => run('curl', ['-q', '-sS', ...args], { env: variables, input });
  return { ...world, variables, curl };
}

describe.skipIf(!installed('curl'))('curl', () => {
  test('makes authenticated calls: plainly, after a challenge, with Basic, and with a large upload', async () => {
    const { api, key, variables, curl } = await curlScene();
    const auth = ['-H', `Authorization: Bearer ${variables.ACME_API_KEY}`];
    const results = [
      await curl([...auth, api.url]),
      await curl([...auth, '--proxy-anyauth', api.url]),
      await curl(['-u', 'x:placeholder', api.url]),
      await curl([...auth, '--data-binary', '@-', api.url], 'a'.repeat(2 * MiB)),
    ];
    expect(results).toMatchObject(Array(4).fill({ code: 0, stdout: 'ok' }));
    const sent = api.requests.map(({ headers }) => headers.authorization);
    expect(sent).toEqual([`Bearer ${key}`, `Bearer ${key}`, basic('x', key), `Bearer ${key}`]);
    expect(api.requests[3].body).toHaveLength(2 * MiB);
  });

  test('shows a scrubbed echo, and a refusal for a redirect that leads off the host', async () => {
    const other = await mockApi();
    const { api, key, curl } = await curlScene((request, response) =>
      request.url === '/away' ? response.writeHead(302, { Location: other.url }).end() : response.end(keyIn(request)),
    );
    expect((await curl(['--compressed', api.url])).stdout).toBe('*'.repeat(key.length));
    expect(JSON.parse((await curl(['-L', `${api.url}/away`])).stdout).error).toBe('blocked_by_default_policy');
  });

  test("reaches the agent's own loopback servers directly", async () => {
    const { variables, curl, requests } = await curlScene(undefined, { api: { name: 'api.test' } });
    const own = await mockApi(undefined, { secure: false });
    expect(variables.no_proxy).toBe(variables.NO_PROXY);
    expect((await curl([own.url])).stdout).toBe('ok');
    expect(await requests()).toEqual([]);
  });
});
