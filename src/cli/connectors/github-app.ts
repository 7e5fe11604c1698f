import { invalid } from '../../errors.ts';
import { positiveInteger, repeatable } from '../command.ts';
import { readSecret } from '../input.ts';
import type { Connector } from './connector.ts';
import { required } from './required.ts';
import { SCOPE, TOKEN_URL } from './shared-flags.ts';

interface Flags {
  tokenUrl?: string;
  scope?: string[];
  appId?: string;
  installationId?: number;
  repository?: string[];
}

function permissionOf(scope: string): [string, string] {
  const [, name, level] = /^(\w+)[:=](read|write|admin)$/.exec(scope) ?? [];
  if (name && level) return [name, level];
  throw invalid('usage', `"${scope}" is not a GitHub App's permission.`, 'Write it like --scope contents:read.');
}

/** An Enterprise app's signed token must not go to github.com because a flag was forgotten. */
function publicApiFor(hosts: readonly string[]): string {
  if (hosts.some((host) => /^([^.]+\.)?github\.com(:443)?$/i.test(host))) return 'https://api.github.com';
  const fix = 'Add --service github, or for GitHub Enterprise Server --token-url https://HOST/api/v3.';
  throw invalid('usage', "None of the secret's hosts is github.com, so it is not known where to get tokens.", fix);
}

export const githubApp: Connector<Flags> = {
  kind: 'github-app',
  flags: [
    { usage: '--app-id <id>', help: "the app's ID or client ID" },
    { usage: '--installation-id <id>', help: 'the installation', parse: positiveInteger },
    { usage: '--repository <name>', help: 'a repository that tokens may reach; repeatable', parse: repeatable },
    TOKEN_URL,
    SCOPE,
  ],
  source: (kind, flags, { hosts }, _cli, old) => ({
    kind,
    apiUrl:
      flags.tokenUrl?.replace(/\/app\/installations\/\d+\/access_tokens$/, '') ?? old?.apiUrl ?? publicApiFor(hosts),
    appId: required(flags.appId ?? old?.appId, '--app-id', kind),
    installationId: required(flags.installationId ?? old?.installationId, '--installation-id', kind),
    repositories: required(flags.repository ?? old?.repositories, '--repository', kind),
    permissions: flags.scope ? Object.fromEntries(flags.scope.map(permissionOf)) : old?.permissions,
  }),
  material: (_source, _flags, { name }, { output }) => readSecret(`The app's private key (PEM) for ${name}`, output),
};
