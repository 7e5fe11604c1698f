import { repeatable } from '../command.ts';
import { readSecret } from '../input.ts';
import type { Connector } from './connector.ts';

interface Flags {
  allowAction?: string[];
}

export const aws: Connector<Flags> = {
  kind: 'aws',
  flags: [
    {
      usage: '--allow-action <name>',
      help: 'allow a call that issues credentials, such as AssumeRole, or "none"; repeatable',
      parse: repeatable,
    },
  ],
  source: (kind, { allowAction }, _subject, _cli, old) => ({
    kind,
    allowActions: allowAction?.filter((name) => name !== 'none') ?? old?.allowActions,
  }),
  async material(_source, _flags, { name }, { output }) {
    if (!process.stdin.isTTY) return readSecret(`Key for ${name}`, output);
    const ask = async (prompt: string): Promise<string> => (await readSecret(prompt, output)).trim();
    return JSON.stringify({
      access_key_id: await ask('Access key id'),
      secret_access_key: await ask('Secret access key'),
      session_token: (await ask('Session token, or Enter for none')) || undefined,
    });
  },
};
