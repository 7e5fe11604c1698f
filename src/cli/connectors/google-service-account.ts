import { readSecret } from '../input.ts';
import type { Connector } from './connector.ts';
import { required } from './required.ts';

interface Flags {
  tokenUrl?: string;
  scope?: string[];
  subject?: string;
}

export const googleServiceAccount: Connector<Flags> = {
  kinds: ['google-service-account'],
  addFlags(command) {
    command.option('--subject <email>', "kind google-service-account: the user to act as, or '' for none");
  },
  source: (kind, { tokenUrl, scope, subject }, _secret, _cli, old) => ({
    kind,
    tokenUrl: tokenUrl ?? old?.tokenUrl,
    scopes: required(scope ?? old?.scopes, '--scope', kind),
    subject: (subject ?? old?.subject) || undefined,
  }),
  material: (_source, _flags, { name }, { output }) => readSecret(`Service account key (JSON) for ${name}`, output),
};
