import { positiveInteger } from '../command.ts';
import { readSecret } from '../input.ts';
import type { Connector } from './connector.ts';
import { required } from './required.ts';
import { CACHE } from './shared-flags.ts';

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
  kind: 'vault',
  flags: [
    { usage: '--vault-url <url>', help: 'the address of HashiCorp Vault or OpenBao' },
    { usage: '--vault-path <path>', help: 'the entry, within its mount' },
    { usage: '--vault-field <name>', help: 'the field that holds the value' },
    { usage: '--vault-mount <path>', help: 'where the KV engine is (default: secret)' },
    { usage: '--vault-kv <1|2>', help: "the KV engine's version (default: 2)", parse: positiveInteger },
    { usage: '--vault-namespace <name>', help: "the namespace, or '' for none" },
    { usage: '--vault-approle <path>', help: 'where AppRole is enabled (default: approle)' },
    CACHE,
  ],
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
