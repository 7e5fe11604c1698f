import { basename, extname } from 'node:path';
import { invalid, messageOf } from '../../errors.ts';
import { type CommandSet, examples } from '../command.ts';
import { readTextFile } from '../input.ts';
import { table } from '../output.ts';

export const catalogCommands: CommandSet = (program, { output, call }) => {
  const group = program
    .command('catalog')
    .description('the services that `connect` knows')
    .addHelpText(...examples('standin catalog', 'standin catalog add billing.yaml'));

  group
    .command('list', { isDefault: true })
    .description('list them')
    .addHelpText(...examples('standin catalog list'))
    .action(async () =>
      output.result(await call('catalog.list', {}), ({ services }) =>
        table(
          ['SERVICE', 'VARIABLES', 'HOSTS'],
          services.map(({ id, env, hosts }) => [id, env.join(', '), hosts.join(', ')]),
          '',
        ),
      ),
    );

  group
    .command('add <file>')
    .description("add a service of your own, from YAML or JSON; the file's name is its id")
    .addHelpText(...examples('standin catalog add billing.yaml'))
    .action(async (file: string) => {
      const { parse } = await import('yaml');
      const text = readTextFile(file);
      let service: never;
      try {
        service = parse(text) as never;
      } catch (error) {
        throw invalid('invalid_service', `${file}: ${messageOf(error).split('\n')[0]}`, 'Correct the file.');
      }
      const added = await call('catalog.add', { id: basename(file, extname(file)), service });
      output.result(added, ({ id }) => `Added ${id}. Next: standin connect ${id}`);
    });

  group
    .command('remove <id>')
    .description('remove a service of your own')
    .addHelpText(...examples('standin catalog remove billing'))
    .action(async (id: string) => output.result(await call('catalog.remove', { id }), () => `Removed ${id}.`));
};
