import type { OAuthFlags } from '../../../credentials/oauth/source.ts';
import type { Connector } from '../connector.ts';
import { SCOPE, TOKEN_URL } from '../shared-flags.ts';

export const oauth: Connector<OAuthFlags> = {
  kind: 'oauth2',
  flags: [
    TOKEN_URL,
    SCOPE,
    {
      usage: '--sign-in <how>',
      help: 'how to get a refresh token, if none is given',
      choices: ['browser', 'paste', 'device'],
    },
    { usage: '--authorize-url <url>', help: 'where a browser signs in' },
    { usage: '--device-url <url>', help: 'where device codes are issued' },
    { usage: '--redirect-url <url>', help: "the client's registered redirect (default: a loopback port)" },
    { usage: '--client-id <id>', help: 'a client that has no secret' },
    { usage: '--discover <url>', help: "a remote MCP server's URL, from which the other URLs are found" },
  ],
  async source(_kind, flags, subject, cli, old) {
    const { commandAttendant } = await import('./attendant.ts');
    const { oauthSource } = await import('../../../credentials/oauth/source.ts');
    return oauthSource(flags, subject, commandAttendant(subject, cli), old);
  },
  material: async (source, _flags, subject, cli) =>
    (await import('./material.ts')).oauthMaterial(source as never, subject, cli),
};
