import { findHome } from '../../home.ts';
import type { Standing } from '../../replicas/replica.ts';
import { type CommandSet, examples, hasVault } from '../command.ts';
import { checkDatabase } from '../doctor/database.ts';
import { facts, paint, printable, table } from '../output.ts';

function databaseLines(replica: Standing | undefined): string[] {
  if (!replica?.problem) return [];
  const { detail, fix } = checkDatabase(replica);
  return [paint('red', printable(`${detail} ${fix}`))];
}

export const installationCommands: CommandSet = (program, { output, call, env }) => {
  program
    .command('status')
    .description('show whether the server is running, and what the vault holds')
    .addHelpText(...examples('standin status', 'standin status --json'))
    .action(async () => {
      if (!hasVault({ env })) {
        const { folder } = findHome(env);
        return output.result(
          { running: false, home: folder },
          () => `There is no vault in ${folder} yet. Start with: standin serve`,
        );
      }
      output.result(await call('status', {}), (status) =>
        [
          facts({
            Server: status.running
              ? { text: `running since ${status.startedAt}`, style: 'green' }
              : { text: 'not running', style: 'yellow' },
            Version: status.version,
            Proxy: status.proxyUrl,
            Admin: status.adminUrl,
            Data: status.home,
            'Master key': status.masterKey,
            Secrets: status.secrets,
            Agents: status.agents,
            'CA valid until': status.caExpires.slice(0, 10),
          }),
          ...databaseLines(status.replica),
          ...[...status.warnings, ...status.secretWarnings].map((warning) => paint('yellow', printable(warning))),
        ].join('\n'),
      );
    });

  const admin = program
    .command('admin')
    .description('the admin API: its tokens and its OpenAPI document')
    .addHelpText(
      ...examples('standin admin token ci', 'STANDIN_URL=https://standin.internal STANDIN_TOKEN=... standin status'),
    );

  admin
    .command('token [name]')
    .description('print the admin token of this name, making it if it is new (default: admin)')
    .option(
      '--read-only',
      'for an auditor or a metrics scraper: it can look, and change nothing (default name: read-only)',
    )
    .addHelpText(...examples('standin admin token ci', 'standin admin token auditor --read-only'))
    .action(async (name: string | undefined, { readOnly }: { readOnly?: boolean }) => {
      const issued = await call('admin.token', { name: name ?? (readOnly ? 'read-only' : undefined), readOnly });
      if (issued.readOnly && !readOnly) output.note(`Token "${issued.name}" is read-only.`);
      output.resultWithToken(issued, issued.token);
    });

  admin
    .command('openapi')
    .description('print the OpenAPI document of the admin API')
    .addHelpText(...examples('standin admin openapi > standin.json'))
    .action(async () => {
      const { openApiDocument } = await import('../../admin/openapi.ts');
      output.result(openApiDocument(), (document) => JSON.stringify(document, null, 2));
    });

  admin
    .command('list')
    .description('list the names of admin tokens')
    .addHelpText(...examples('standin admin list'))
    .action(async () =>
      output.result(await call('admin.list', {}), ({ tokens }) =>
        table(
          ['NAME', 'ACCESS', 'CREATED'],
          tokens.map(({ name, readOnly, createdAt }) => [name, readOnly ? 'read-only' : 'full', createdAt]),
          'No admin tokens.',
        ),
      ),
    );

  admin
    .command('revoke <name>')
    .description('invalidate an admin token')
    .addHelpText(...examples('standin admin revoke ci'))
    .action(async (name: string) => output.result(await call('admin.revoke', { name }), () => `Revoked ${name}.`));
};
