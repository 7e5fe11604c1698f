import { Option } from 'commander';
import { invalid } from '../../errors.ts';
import { ENV_FORMATS, type EnvFormat } from '../../launch/env-formats.ts';
import { agentEnvironment } from '../../launch/environment.ts';
import { hostPattern, isLoopbackName } from '../../policy/hosts.ts';
import { shellQuote } from '../../shell.ts';
import { bareHost } from '../../url-host.ts';
import { type CommandSet, examples } from '../command.ts';

const CONTAINER_FOLDER = '/etc/standin';

/** The sidecar captures 80 and 443 for every name that is looked up. It has to be told of the rest. */
function needsCapture(text: string): boolean {
  const { host, port } = hostPattern(text);
  return isLoopbackName(host) || (typeof port === 'number' && port !== 80 && port !== 443);
}

export const envCommands: CommandSet = (program, { output, call, env }) => {
  program
    .command('env')
    .description("print the variables that send an agent's requests through the proxy")
    .requiredOption('--agent <name>', 'the agent')
    .addOption(new Option('--format <format>', 'how to write them').choices(Object.keys(ENV_FORMATS)).default('shell'))
    .option('--sidecar', 'with --format docker: the container shares its network with `standin sidecar`')
    .addHelpText(
      ...examples(
        'eval "$(standin env --agent bot)"',
        'standin env --agent bot --format docker > bot.env',
        'standin env --agent bot --format mcp',
      ),
    )
    .action(async ({ agent, format, sidecar = false }: { agent: string; format: EnvFormat; sidecar?: boolean }) => {
      const { trustFilesIn, trustFolder, writeTrustFiles } = await import('../../launch/trust-files.ts');
      if (sidecar && format !== 'docker')
        throw invalid('usage', '--sidecar is for containers.', 'Add --format docker.');
      const access = await call('agent.access', { agent });
      const folder = trustFolder(env);
      const trust = writeTrustFiles(folder, access.caCertificate, env);
      if (!access.serving)
        output.note('No server is running, so this names the default address. Start one with: standin serve');

      let variables = agentEnvironment(access, trust);
      if (format === 'docker') {
        const url = new URL(access.proxyUrl);
        if (isLoopbackName(bareHost(url))) url.hostname = 'host.docker.internal';
        variables = agentEnvironment({ ...access, proxyUrl: url.origin }, trustFilesIn(CONTAINER_FOLDER), {
          captured: sidecar,
        });
        if (sidecar) variables.STANDIN_CAPTURE = access.hosts.filter(needsCapture).join(',');
        // Unlike -v, --mount fails on a missing source instead of making an empty folder.
        output.note(
          `Give the container the CA with: --mount ${shellQuote(`type=bind,source=${folder},target=${CONTAINER_FOLDER},readonly`)}`,
        );
      }
      output.resultWithToken({ env: variables }, ENV_FORMATS[format](variables));
    });
};
