import { type Command, Option } from 'commander';
import { invalid } from '../../errors.ts';
import { CONNECTORS } from './connectors.ts';

/** Each flag once, with the kinds that take it. */
const FLAGS = [...new Set(CONNECTORS.flatMap(({ flags }) => flags))].map((flag) => {
  const kinds = CONNECTORS.filter(({ flags }) => flags.includes(flag)).map(({ kind }) => kind);
  const option = new Option(flag.usage, `kind ${kinds.join(', ')}: ${flag.help}`);
  if (flag.choices) option.choices(flag.choices);
  if (flag.parse) option.argParser(flag.parse);
  return { option, kinds };
});

export function withConnectorFlags(command: Command): Command {
  for (const { option } of FLAGS) command.addOption(option);
  return command;
}

/** A flag of another kind would otherwise be dropped in silence. Gives whether any of this kind's were used. */
export function checkConnectorFlags(kind: string, flags: object): boolean {
  const used = FLAGS.filter(({ option }) => option.attributeName() in flags);
  const stray = used.find(({ kinds }) => !kinds.includes(kind));
  if (!stray) return used.length > 0;
  throw invalid(
    'usage',
    `${stray.option.long} is not for a secret of kind ${kind}.`,
    `It goes with --kind ${stray.kinds.join(' or ')}.`,
  );
}
