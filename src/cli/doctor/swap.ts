import { randomBytes } from 'node:crypto';
import { ProxyAgent, request } from 'undici';
import { messageOf } from '../../errors.ts';
import type { Cli } from '../command.ts';
import { type DemoApi, startDemoApi } from '../demo/demo-api.ts';
import { failed, ok, type Verdict } from './finding.ts';

/** A throwaway key, agent and API, through the real proxy. Only the audit trail shows afterwards that they were there. */
export async function checkSwap({ call }: Cli, proxyUrl: string): Promise<Verdict> {
  const name = `doctor-${randomBytes(4).toString('hex')}`;
  const api = await startDemoApi(randomBytes(24).toString('hex'));
  // A Ctrl-C must not leave them in the vault. Every step has a deadline.
  const hold = (): void => {};
  process.on('SIGINT', hold).on('SIGTERM', hold);
  try {
    const binding = { hosts: [api.host], allowPrivate: true, upstreamCa: api.ca };
    await call('secret.connect', { name, value: api.key, agents: [name], ...binding });
    try {
      const { token, caCertificate } = await call('agent.access', { agent: name });
      return await callThrough(
        new ProxyAgent({ uri: proxyUrl, token: `Bearer ${token}`, requestTls: { ca: caCertificate } }),
        api,
      );
    } finally {
      await call('secret.remove', { name, dryRun: false });
      await call('agent.remove', { agent: name });
    }
  } finally {
    process.off('SIGINT', hold).off('SIGTERM', hold);
    api.close();
  }
}

async function callThrough(dispatcher: ProxyAgent, api: DemoApi): Promise<Verdict> {
  const look = "Read the server's log, and: standin audit list";
  try {
    const options = {
      dispatcher,
      headers: { authorization: 'Bearer placeholder' },
      signal: AbortSignal.timeout(15_000),
    };
    const { headers, body } = await request(`https://${api.host}/debug`, options);
    const reply = await body.text();
    if (headers['x-standin-error']) {
      const { message, fix } = JSON.parse(reply);
      return failed(`The proxy refused the call: ${message}`, fix);
    }
    if (api.received[0] !== `Bearer ${api.key}`) return failed('The test API did not get the key.', look);
    if (reply.includes(api.key)) return failed('The key that the test API echoed was not scrubbed.', look);
    return ok('A test API got its key in place of the placeholder, and its echo was scrubbed.');
  } catch (error) {
    return failed(`The call through the proxy failed: ${messageOf(error)}`, look);
  } finally {
    await dispatcher.destroy();
  }
}
