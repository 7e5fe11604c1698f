import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { isAbsolute } from 'node:path';
import { DEFAULT_ADMIN, DEFAULT_PROXY } from '../../addresses.ts';
import type { OutputOf } from '../../admin/perform.ts';
import { messageOf, toProblem } from '../../errors.ts';
import { LOCAL_BINDER } from '../../launch/capture/binder.ts';
import { homeWithVault, leaseProxy } from '../../launch/on-demand.ts';
import { formatHost, isLoopbackName } from '../../policy/hosts.ts';
import { shellQuote } from '../../shell.ts';
import { bareHost } from '../../url-host.ts';
import type { Cli } from '../command.ts';
import { checkConfinement } from './confinement.ts';
import { checkDatabase } from './database.ts';
import { type Finding, failed, ok, skipped, type Verdict, warning } from './finding.ts';
import { checkSwap } from './swap.ts';

type Status = OutputOf<'status'>;

/** Runs every check that can be run. One that throws has failed, with its error's own fix. */
export async function examine(cli: Cli): Promise<Finding[]> {
  const { env, call } = cli;
  const findings: Finding[] = [];
  const check = async (name: string, test: () => Verdict | Promise<Verdict>): Promise<void> => {
    try {
      findings.push({ name, ...(await test()) });
    } catch (error) {
      const { message, fix } = toProblem(error);
      findings.push({ name, ...failed(message, fix) });
    }
  };
  let status: Status | undefined;
  const withStatus = (test: (status: Status) => Verdict | Promise<Verdict>) => () =>
    status ? test(status) : skipped('The vault did not open.');

  await check('key store', async () => {
    if (!env.STANDIN_URL) homeWithVault(env);
    status = await call('status', {});
    return checkKeyStore(status, !env.STANDIN_URL);
  });
  const replica = status?.replica;
  if (replica) await check('database', () => checkDatabase(replica));
  await check('CA', withStatus(checkAuthority));
  await check('secrets', withStatus(checkSecrets));
  await check(
    'ports',
    withStatus((known) => (known.running ? checkListeners(known, !env.STANDIN_URL) : checkDefaultPorts())),
  );
  await check(
    'swap',
    withStatus(async () => {
      if (env.STANDIN_URL) return skipped("The test API must be on the server's machine. Run standin doctor there.");
      const lease = await leaseProxy(homeWithVault(env), env);
      try {
        return await checkSwap(cli, (await lease.server()).proxyUrl);
      } finally {
        await lease.release();
      }
    }),
  );
  await check('confinement', () => checkConfinement(env));
  return findings;
}

function checkKeyStore({ masterKey, home }: Status, isLocal: boolean): Verdict {
  const own = isLocal ? [masterKey, home].filter((path) => isAbsolute(path) && existsSync(path)) : [];
  const open = own.find((path) => statSync(path).mode & 0o007);
  if (open) return warning(`Other users of this machine have access to ${open}.`, `chmod go-rwx ${shellQuote(open)}`);
  return ok(`The vault opens with the master key from ${masterKey}.`);
}

export function checkAuthority({ caExpires, warnings }: Pick<Status, 'caExpires' | 'warnings'>): Verdict {
  const day = caExpires.slice(0, 10);
  const fix = "If this machine's clock is right, replace the CA: see `standin ca rotate --help`.";
  if (Date.parse(caExpires) < Date.now()) return failed(`The CA expired on ${day}.`, fix);
  return warnings.length > 0 ? warning(warnings.join(' '), fix) : ok(`Valid until ${day}.`);
}

function checkSecrets({ secretWarnings, replica }: Status): Verdict {
  if (replica?.problem) return skipped('The replica cannot follow its database.');
  return secretWarnings.length > 0
    ? warning(secretWarnings.join(' '), 'standin secret list')
    : ok('None is overdue or rejected.');
}

async function checkListeners({ proxyUrl = '', adminUrl = '', publicUrl }: Status, isLocal: boolean): Promise<Verdict> {
  const proxy = new URL(isLocal ? proxyUrl : (publicUrl ?? proxyUrl));
  if (!isLocal && !publicUrl && isLoopbackName(bareHost(proxy)))
    return warning(
      'The server hands agents a loopback address, which only its own machine can use.',
      'Start it with --public-url.',
    );
  const port = Number(proxy.port || (proxy.protocol === 'https:' ? 443 : 80));
  const socket = connect({ host: bareHost(proxy), port });
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(5000) });
  } catch (error) {
    return failed(
      `The proxy at ${proxy.origin} does not answer: ${messageOf(error)}`,
      'Check the firewall, and --proxy.',
    );
  } finally {
    socket.destroy();
  }
  return isLoopbackName(bareHost(new URL(adminUrl)))
    ? ok(`The proxy answers on ${proxy.origin}, and the admin API on ${adminUrl}.`)
    : warning(`The admin API at ${adminUrl} is plain HTTP and not on loopback.`, 'Put TLS in front of it.');
}

async function checkDefaultPorts(): Promise<Verdict> {
  for (const [flag, at] of Object.entries({ '--proxy': DEFAULT_PROXY, '--admin': DEFAULT_ADMIN })) {
    const server = await LOCAL_BINDER.tcp(at).catch(() => undefined);
    if (!server)
      return failed(
        `No server is running, and another program has ${formatHost(at)}.`,
        `standin serve ${flag} 127.0.0.1:0`,
      );
    server.close();
  }
  return warning('No server is running. `standin run` starts its own, but `standin env` needs one.', 'standin serve');
}
