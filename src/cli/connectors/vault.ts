import { positiveInteger } from '../command.ts';
import { readSecret } from '../input.ts';
import type { Connector } from './connector.ts';
import { required } from './required.ts';

interface Flags {
  vaultUrl?: string;
  vaultNamespace?: string;
  vaultMount?: string;
  vaultKv?: number;
  vaultPath?: string;
  vaultField?: string;
  vaultApprole?: string;
  cache?: number;
}

export const vault: Connector<Flags> = {
  kinds: ['vault'],
  addFlags(command) {
    command
      .option('--vault-url <url>', 'kind vault: the address of HashiCorp Vault or OpenBao')
      .option('--vault-path <path>', 'kind vault: the entry, within its mount')
      .option('--vault-field <name>', 'kind vault: the field that holds the value')
      .option('--vault-mount <path>', 'kind vault: where the KV engine is (default: secret)')
      .option('--vault-kv <1|2>', "kind vault: the KV engine's version (default: 2)", positiveInteger)
      .option('--vault-namespace <name>', "kind vault: the namespace, or '' for none")
      .option('--vault-approle <path>', 'kind vault: where AppRole is enabled (default: approle)');
  },
  source: (kind, flags, _subject, _cli, old) => ({
    kind,
    url: required(flags.vaultUrl ?? old?.url, '--vault-url', kind),
    namespace: (flags.vaultNamespace ?? old?.namespace) || undefined,
    mount: flags.vaultMount ?? old?.mount,
    kvVersion: flags.vaultKv ?? old?.kvVersion,
    path: required(flags.vaultPath ?? old?.path, '--vault-path', kind),
    field: required(flags.vaultField ?? old?.field, '--vault-field', kind),
    appRoleMount: flags.vaultApprole ?? old?.appRoleMount,
    cacheSeconds: flags.cache ?? old?.cacheSeconds,
  }),
  material: (_source, _flags, { name }, { output }) => readSecret(`Vault token, or AppRole JSON, for ${name}`, output),
};
