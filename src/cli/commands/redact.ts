import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { invalid } from '../../errors.ts';
import { type Cli, type CommandSet, examples } from '../command.ts';

/** What is read ahead while a batch is being masked, and so the most in the next one. */
const BATCH_BYTES = 1024 * 1024;

export const redactCommands: CommandSet = (program, cli) => {
  program
    .command('redact')
    .description('copy standard input to standard output, masking vaulted values and anything shaped like a token')
    .addHelpText(
      ...examples('standin redact < transcript.jsonl > safe.jsonl', 'docker logs -f agent 2>&1 | standin redact'),
    )
    .action(async () => {
      const collected: Buffer[] = [];
      for await (const part of maskedParts(cli)) {
        if (cli.output.json) collected.push(part);
        else if (!process.stdout.write(part)) await once(process.stdout, 'drain');
      }
      if (cli.output.json) cli.output.result({ text: Buffer.concat(collected).toString() }, String);
    });
};

/** The text goes to the vault, because the vault's values never come here. */
async function* maskedParts({ call }: Cli): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  let atStart = true;
  const mask = async (finished: boolean): Promise<Buffer> => {
    if (atStart && /^(fffe|feff)$/.test(rest.toString('hex', 0, 2)) && rest.includes(0)) {
      throw invalid(
        'invalid_encoding',
        'The input is UTF-16, in which keys would not be recognised.',
        'Convert it first: iconv -f utf-16 -t utf-8',
      );
    }
    const { bytes, consumed } = await call('redact', { bytes: rest.toString('base64'), finished });
    rest = rest.subarray(consumed);
    atStart &&= consumed === 0;
    return Buffer.from(bytes, 'base64');
  };
  try {
    for await (const chunk of process.stdin.pipe(new PassThrough({ readableHighWaterMark: BATCH_BYTES }))) {
      rest = Buffer.concat([rest, chunk]);
      yield await mask(false);
    }
    yield await mask(true);
  } finally {
    process.stdin.destroy();
  }
}
