import { InvalidArgumentError, Option } from 'commander';
import { DEFAULT_ADMIN, DEFAULT_PROXY } from '../../addresses.ts';
import { type Endpoint, formatHost, isLoopbackName, parseEndpoint } from '../../policy/hosts.ts';
import { DEFAULT_LIMITS, type Limits } from '../../proxy/limits.ts';
import { Redactor } from '../../redact/redactor.ts';
import { type Cli, type CommandSet, examples, positiveInteger } from '../command.ts';
import { facts, paint } from '../output.ts';

interface ServeFlags {
  proxy: Endpoint;
  admin: Endpoint;
  publicUrl?: string;
  logLevel: string;
  limit?: Partial<Limits>;
}

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'silent'];

function listenAddress(text: string): Endpoint {
  const [, name, port] = /^(?:(.*):)?(\d{1,5})$/.exec(text) ?? [];
  const host = parseEndpoint(name || '127.0.0.1', 1)?.host;
  if (host === undefined || !(Number(port) < 65536))
    throw new InvalidArgumentError('Write HOST:PORT, such as 127.0.0.1:10255.');
  return { host, port: Number(port) };
}

function publicUrl(text: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && `${url.origin}/` === url.href) return url.origin;
  throw new InvalidArgumentError('Write http://HOST:PORT, with no path or credentials.');
}

function limit(text: string, earlier: Partial<Limits> = {}): Partial<Limits> {
  const [name = '', value = ''] = text.split('=');
  if (!Object.hasOwn(DEFAULT_LIMITS, name))
    throw new InvalidArgumentError(`The limits are: ${Object.keys(DEFAULT_LIMITS).join(', ')}.`);
  return { ...earlier, [name]: positiveInteger(value) };
}

export const serveCommands: CommandSet = (program, cli) => {
  const address = (flag: string, description: string, fallback: Endpoint): Option =>
    new Option(`${flag} <host:port>`, `${description}; port 0 picks a free one`)
      .argParser(listenAddress)
      .default(fallback, formatHost(fallback));

  program
    .command('serve')
    .description('start the proxy and the admin API')
    .addOption(address('--proxy', 'where agents connect', DEFAULT_PROXY))
    .addOption(address('--admin', 'where the admin API listens', DEFAULT_ADMIN))
    .option('--public-url <url>', 'the proxy URL to hand to agents, if it is not the address above', publicUrl)
    .addOption(
      new Option('--log-level <level>', 'what to log to standard error')
        .choices(LOG_LEVELS)
        .env('STANDIN_LOG_LEVEL')
        .default('info'),
    )
    .option('--limit <name=N>', 'change one of the limits; repeatable', limit)
    .addHelpText(
      ...examples(
        'standin serve',
        'standin serve --proxy 172.17.0.1:10255 --public-url http://host.docker.internal:10255',
      ),
    )
    .action((flags: ServeFlags) => serve(flags, cli));

  program
    .command('demo')
    .description('run the real proxy against a local API, and show each step')
    .addHelpText(...examples('standin demo'))
    .action(async () => (await import('../demo/demo.ts')).runDemo(cli.output));
};

async function serve(flags: ServeFlags, { output, env }: Cli): Promise<void> {
  const { tuneV8ForStartUp, tuneV8ForServing } = await import('../../tuning.ts');
  tuneV8ForStartUp();
  const [{ startServer }, { createLog }, { TOKEN_PATTERNS }, { findHome }] = await Promise.all([
    import('../../server.ts'),
    import('../../log.ts'),
    import('../../catalog/catalog.ts'),
    import('../../home.ts'),
  ]);
  output.redactor = new Redactor(TOKEN_PATTERNS);
  const { redactor } = output;
  const log = createLog(redactor, flags.logLevel);
  const home = findHome(env);
  const server = await startServer({ ...flags, home, env, redactor, log, limits: flags.limit ?? {} });
  tuneV8ForServing();

  const stopped = new Promise<void>((resolve) => {
    let askedAt: number | undefined;
    const onSignal = (): void => {
      // npm passes on a Ctrl-C that the terminal has delivered too. That is one request, not two.
      if (askedAt !== undefined) return void (Date.now() - askedAt > 500 && server.hurry());
      askedAt = Date.now();
      log.info('Stopping once open requests have finished. A second signal cuts them.');
      resolve(server.stop());
    };
    process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  });

  if (!isLoopbackName(flags.admin.host))
    log.warn('The admin API is plain HTTP and not on loopback. Put TLS in front of it.');
  const { proxyUrl, adminUrl } = server.card;
  output.result({ proxyUrl, adminUrl, pid: process.pid }, () =>
    [
      paint('green', 'Standin is running.'),
      facts({ Proxy: proxyUrl, Admin: adminUrl, Data: home.folder }),
      '\nNext, in another terminal: standin connect github --agent bot',
      'Or in a browser: standin dashboard',
    ].join('\n'),
  );
  await stopped;
  // A DNS lookup cannot be cancelled, and must not keep a stopped server alive.
  setTimeout(() => process.exit(), 1000).unref();
}
