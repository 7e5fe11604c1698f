import { repeatable } from '../command.ts';
import type { Connector } from './connector.ts';
import type { OAuthFlags } from './oauth/source.ts';

export const oauth: Connector<OAuthFlags> = {
  kinds: ['oauth2'],
  addFlags(command) {
    command
      .option('--token-url <url>', 'kinds that mint tokens: where they are issued')
      .option('--scope <scope>', 'kinds that mint tokens: a scope to ask for; repeatable', repeatable);
  },
  source: async (_kind, flags, subject, cli, old) =>
    (await import('./oauth/source.ts')).oauthSource(flags, subject, cli, old),
  material: async (source, _flags, subject, cli) =>
    (await import('./oauth/material.ts')).oauthMaterial(source as never, subject, cli),
};
