import { join } from 'node:path';
import { shellQuote } from '../shell.ts';

type Variables = Record<string, string>;

/** What git is to answer when a host asks for a password. One half is a placeholder. */
export interface GitLogin {
  readonly host: string;
  readonly username: string;
  readonly password: string;
}

/** Settings by variable, so that no file of the user's is touched. They follow the `earlier` ones already there. */
export function gitVariables(logins: readonly GitLogin[], earlier: number): Variables {
  const settings = logins.flatMap(({ host, username, password }) => {
    const key = `credential.https://${host}.helper`;
    const answer = [`username=${username}`, `password=${password}`].map((line) => `echo ${shellQuote(line)}`);
    return [
      // An empty helper drops the user's own for this host: it would hand over a real password, or store the placeholder.
      [key, ''],
      // git appends "get", "store" or "erase", which the final `:` swallows.
      [key, `!${answer.join('; ')}; :`],
    ];
  });
  if (settings.length === 0) return {};
  return Object.fromEntries([
    ['GIT_CONFIG_COUNT', String(earlier + settings.length)],
    ...settings.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${earlier + index}`, key],
      [`GIT_CONFIG_VALUE_${earlier + index}`, value],
    ]),
  ]);
}

/** Never the token: the JVM prints these options each time it starts. Without `proxy`, Java connects as if directly. */
export function javaOptions(
  store: string,
  proxy: { host: string; port: string; direct: string[] } | undefined,
): string {
  const properties = {
    'javax.net.ssl.trustStore': store,
    ...(proxy && {
      'https.proxyHost': proxy.host,
      'https.proxyPort': proxy.port,
      'http.proxyHost': proxy.host,
      'http.proxyPort': proxy.port,
      'http.nonProxyHosts': proxy.direct.join('|'),
      // Basic is off for CONNECT by default, even where the program does supply the token.
      'jdk.http.auth.tunneling.disabledSchemes': '',
    }),
  };
  return Object.entries(properties)
    .map(([name, value]) => `-D${name}=${/[\s'"]/.test(value) ? `"${value.replaceAll('"', `"'"'"`)}"` : value}`)
    .join(' ');
}

/** For clients that take a key only from their own file, and otherwise stop at a login screen. */
export function stubFiles(placeholders: Readonly<Variables>, home: string): Variables {
  const { OPENAI_API_KEY, CLAUDE_CODE_OAUTH_TOKEN, ANTHROPIC_API_KEY } = placeholders;
  // Claude Code remembers by its last 20 characters that the user agreed to use a key.
  const keyApproval = ANTHROPIC_API_KEY && {
    customApiKeyResponses: { approved: [ANTHROPIC_API_KEY.slice(-20)], rejected: [] },
  };
  const files = {
    ...(OPENAI_API_KEY && { '.codex/auth.json': { OPENAI_API_KEY } }),
    ...((CLAUDE_CODE_OAUTH_TOKEN || keyApproval) && {
      '.claude.json': { hasCompletedOnboarding: true, ...keyApproval },
    }),
  };
  return Object.fromEntries(
    Object.entries(files).map(([name, data]) => [join(home, name), `${JSON.stringify(data)}\n`]),
  );
}
