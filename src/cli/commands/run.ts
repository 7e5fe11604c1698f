import { constants } from 'node:os';
import { InvalidArgumentError, Option } from 'commander';
import { invalid } from '../../errors.ts';
import type { Ending } from '../../launch/process/protocol.ts';
import { type Endpoint, parseEndpoint } from '../../policy/hosts.ts';
import { type Cli, type CommandSet, examples, repeatable } from '../command.ts';
import { printable } from '../output.ts';

interface RunFlags {
  agent?: string;
  read?: string[];
  write?: string[];
  unconfined?: true;
}

interface SidecarFlags {
  agent?: string;
  host?: string[];
  dns?: Endpoint;
}

function dnsAddress(text: string): Endpoint {
  const at = parseEndpoint(text, 53);
  if (at && /^(127(\.\d+){3}|::1)$/.test(at.host)) return at;
  throw new InvalidArgumentError('Write a loopback address, such as 127.0.0.1:53.');
}

export const runCommands: CommandSet = (program, cli) => {
  const { output, env } = cli;
  let lastNote = '';
  /** A client that retries must not fill the screen with one line. */
  const note = (message: string): void => {
    if (message !== lastNote) output.note(`standin: ${printable(message)}`);
    lastNote = message;
  };

  program
    .command('run')
    .description('run a command as an agent, in a sandbox whose only way out is the proxy')
    .usage('[options] -- <command...>')
    .argument('<command...>', 'the program and its arguments')
    .option('--agent <name>', 'the agent (default: the only one there is)')
    .option('--read <path>', 'also let it read this file or folder; repeatable', repeatable)
    .option('--write <path>', 'also let it write this file or folder; repeatable', repeatable)
    .addOption(
      new Option('--unconfined', "no sandbox: it can read the vault's key and go around the proxy").conflicts([
        'read',
        'write',
      ]),
    )
    .addHelpText(...examples('standin run --agent bot -- claude', 'standin run --read ~/datasets -- python agent.py'))
    .action(async (command: string[], { agent, read = [], write = [], unconfined }: RunFlags) => {
      const { runAgent } = await import('../../launch/run.ts');
      const ending = await runAgent({ agent, command, confined: !unconfined, read, write, env, note });
      endAs(ending, command[0] as string, !unconfined, cli);
    });

  program
    .command('sidecar')
    .description('in a container or pod, carry clients that ignore proxy variables to the proxy in HTTPS_PROXY')
    .option('--host <host:port>', 'also capture this port, beyond 80, 443 and STANDIN_CAPTURE; repeatable', repeatable)
    .option('--agent <name>', "take the proxy, token and ports from the admin API, and follow the agent's changes")
    .option('--dns <address>', 'where to answer DNS (default: 127.0.0.1:53)', dnsAddress)
    .addHelpText(...examples('standin sidecar', 'standin sidecar --host db.acme.com:8443'))
    .action(async ({ agent, host: hosts = [], dns = { host: '127.0.0.1', port: 53 } }: SidecarFlags) => {
      const { startSidecar } = await import('../../launch/sidecar.ts');
      const { stop, ...ready } = await startSidecar({ agent, hosts, dns, env, note });
      process.once('SIGINT', stop).once('SIGTERM', stop);
      output.result(ready, () => `Answering DNS on ${ready.dns}, and carrying connections to ${ready.proxyUrl}.`);
    });
};

/** Ends as the command did. A shell stops its loop or script only if its child really died of the Ctrl-C. */
function endAs({ code, signal, failed }: Ending, program: string, confined: boolean, { output }: Cli): void {
  if (failed === 'ENOENT') {
    const fix = confined
      ? 'If it lies outside the working folder and PATH, add --read FOLDER.'
      : 'Check its name and PATH.';
    output.fail(invalid('command_not_found', `${program} was not found.`, fix));
    process.exitCode = 127;
  } else if (failed) {
    output.fail(
      invalid('command_not_started', `${program} could not be started (${failed}).`, 'Check that it is executable.'),
    );
    process.exitCode = 126;
  } else if (signal) {
    process.exitCode = 128 + (constants.signals[signal] ?? 0);
    // The others would leave a core dump of this process, or mean something else to Node.
    if (['SIGHUP', 'SIGINT', 'SIGTERM', 'SIGKILL'].includes(signal)) process.kill(process.pid, signal);
  } else process.exitCode = Number.isInteger(code) ? (code as number) : 1;
}
