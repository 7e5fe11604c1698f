import { readSecret } from '../input.ts';
import type { Connector } from './connector.ts';
import { required } from './required.ts';
import { SCOPE, TOKEN_URL } from './shared-flags.ts';

interface Flags {
  tokenUrl?: string;
  scope?: string[];
  subject?: string;
}

export const googleServiceAccount: Connector<Flags> = {
  kind: 'google-service-account',
  flags: [{ usage: '--subject <email>', help: "the user to act as, or '' for none" }, TOKEN_URL, SCOPE],
  source: (kind, { tokenUrl, scope, subject }, _secret, _cli, old) => ({
    kind,
    tokenUrl: tokenUrl ?? old?.tokenUrl,
    scopes: required(scope ?? old?.scopes, '--scope', kind),
    subject: (subject ?? old?.subject) || undefined,
  }),
  material: (_source, _flags, { name }, { output }) => readSecret(`Service account key (JSON) for ${name}`, output),
};
