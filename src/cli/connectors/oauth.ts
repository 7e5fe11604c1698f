import { Option } from 'commander';
import { repeatable } from '../command.ts';
import type { Connector } from './connector.ts';
import type { OAuthFlags } from './oauth/source.ts';

export const oauth: Connector<OAuthFlags> = {
  kinds: ['oauth2'],
  addFlags(command) {
    command
      .option('--token-url <url>', 'kinds that mint tokens: where they are issued')
      .option('--scope <scope>', 'kinds that mint tokens: a scope to ask for; repeatable', repeatable)
      .addOption(
        new Option('--sign-in <how>', 'kind oauth2: how to get a refresh token, if none is given').choices([
          'browser',
          'paste',
          'device',
        ]),
      )
      .option('--authorize-url <url>', 'kind oauth2: where a browser signs in')
      .option('--device-url <url>', 'kind oauth2: where device codes are issued')
      .option('--redirect-url <url>', "kind oauth2: the client's registered redirect (default: a loopback port)")
      .option('--client-id <id>', 'kind oauth2: a client that has no secret')
      .option('--discover <url>', "kind oauth2: a remote MCP server's URL, from which the other URLs are found");
  },
  source: async (_kind, flags, subject, cli, old) =>
    (await import('./oauth/source.ts')).oauthSource(flags, subject, cli, old),
  material: async (source, _flags, subject, cli) =>
    (await import('./oauth/material.ts')).oauthMaterial(source as never, subject, cli),
};
