import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { withPlaceholder } from '../support/agent.ts';
import { serve, standin } from '../support/cli.ts';
import { newKey, tempFolder } from '../support/fixtures.ts';
import { mockApi } from '../support/mock-api.ts';
import { keyIn } from '../support/scene.ts';
import { operatorOf } from '../support/standin.ts';
import { filesIn, holding } from '../support/traces.ts';

/** The built server, with a secret and an agent, about to be ill-treated. Each test ends with `expectUnharmed`. */
export class Ordeal {
  /** All that agents were sent. */
  heard = '';
  #keys = [newKey()];
  /** The values that the vault may hold as current. A rotation that got no answer may or may not have been made. */
  #current = [...this.#keys];
  #servers = [];
  #loads = [];
  #calls = 0;

  /** `apis` are bound to the secret as well, and note what they see in `requests`. */
  static async begin({ apis = [], disk, env, ...options } = {}) {
    const ordeal = new Ordeal();
    ordeal.api = await mockApi((request, response) => response.end(`${request.url} ${keyIn(request)}\n`));
    ordeal.apis = [ordeal.api, ...apis];
    const home = disk?.folder ?? tempFolder();
    ordeal.files = disk?.view ?? home;
    ordeal.options = { under: disk?.enter, ...options, env: { STANDIN_HOME: home, ...env } };
    await ordeal.start();
    const hosts = ordeal.apis.map(({ host }) => host);
    ordeal.bot = (await ordeal.operator.connect(ordeal.api, { value: ordeal.key, hosts })).bot;
    return ordeal;
  }

  get key() {
    return this.#current[0];
  }

  async start() {
    const { flags = [], ...options } = this.options;
    this.server = await serve({ ...options, flags: ['--log-level', 'trace', ...flags] });
    this.#servers.push(this.server);
    // By its URL, since the home may be on a disk that only the server's namespace has.
    const { token } = JSON.parse(readFileSync(join(this.files, 'server.json'), 'utf8'));
    this.remote = { STANDIN_URL: this.server.adminUrl, STANDIN_TOKEN: token };
    this.operator = operatorOf(this.remote);
    if (this.bot) this.bot.port = Number(new URL(this.server.proxyUrl).port);
  }

  async kill() {
    this.server.child.kill('SIGKILL');
    await this.server.exited;
  }

  /** Gives the error, if it fails. */
  async rotate() {
    const value = newKey();
    this.#keys.push(value);
    this.#current.push(value);
    try {
      await this.operator.admin('secret.rotate', { name: 'acme', value, check: false });
      this.#current = [value];
      return undefined;
    } catch (error) {
      this.heard += `${error.message} ${error.fix}`;
      if (error.code === 'audit_unavailable') this.#current.pop();
      return error;
    }
  }

  /** One request with a path of its own. It gives the reply, or the error that broke it off. */
  async call(send = (path, init) => this.bot.request(this.api.url + path, init)) {
    const path = `/call/${this.#calls++}`;
    const reply = await send(path, withPlaceholder).catch((error) => error);
    this.heard += reply.text ?? reply.message;
    if (reply.status === 200) expect(reply.text, 'each request gets its own reply').toContain(`${path} ****`);
    return reply;
  }

  /** Repeats `step` in the background until the test's last checks. */
  keepDoing(step) {
    const load = { stopped: false };
    load.ended = (async () => {
      while (!load.stopped) await step().then(() => sleep(5));
    })();
    load.ended.catch(() => {});
    onTestFinished(() => void Object.assign(load, { stopped: true }));
    this.#loads.push(load);
  }

  /** Requests on four kept tunnels, each opened again when it breaks. */
  underLoad() {
    for (let count = 0; count < 4; count++) {
      let tunnel;
      const send = async (path, init) => {
        if (!tunnel?.socket.writable) tunnel = await this.bot.tunnel(this.api.host);
        return tunnel.request(path, init);
      };
      this.keepDoing(() => this.call(send).then((reply) => reply instanceof Error && sleep(50)));
    }
  }

  /** Settles once this many more requests have reached the API. */
  async served(count) {
    const total = this.api.requests.length + count;
    await expect.poll(() => this.api.requests.length).toBeGreaterThanOrEqual(total);
  }

  async records() {
    const records = [];
    for (let next = {}; next;) {
      const page = await this.operator.admin('audit.export', next);
      records.push(...(page.lines.match(/.+/g) ?? []).map((line) => JSON.parse(line)));
      next = page.next;
    }
    return records;
  }

  async expectUnharmed() {
    for (const load of this.#loads) load.stopped = true;
    await Promise.all(this.#loads.map(({ ended }) => ended));

    expect(await this.call(), 'the secret still works').toMatchObject({ status: 200 });
    expect(this.#current, 'the last rotation holds').toContain(keyIn(this.api.requests.at(-1)));

    const records = await this.records();
    const sent = new Set(records.filter(({ secrets }) => secrets.includes('acme')).map(({ path }) => path));
    const seen = this.apis.flatMap(({ requests }) => requests.map(({ url }) => url));
    const unrecorded = seen.filter((path) => !sent.has(path));
    expect(unrecorded, 'each request that an API saw has a record').toEqual([]);
    expect(new Set(seen).size, 'no request was sent twice').toBe(seen.length);

    const verified = await standin(['audit', 'verify'], { env: this.remote });
    expect(verified.code, verified.stderr).toBe(0);

    const outputs = this.#servers.map(({ output }) => output.stdout + output.stderr).join('\n');
    const texts = { ...filesIn(this.files), outputs, heard: this.heard, records: JSON.stringify(records) };
    const leaks = this.#keys.flatMap((key) => holding(key, texts));
    expect(leaks, 'no key is in an output or a file').toEqual([]);
    expect(outputs).not.toContain('inside Standin');
  }
}
