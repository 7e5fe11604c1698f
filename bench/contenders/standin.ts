import { existsSync, readFileSync } from 'node:fs';
import { ENTRY, Installation } from '../rig/installation.ts';
import type { MockApi } from '../rig/rig.ts';
import type { Contender } from './contender.ts';

interface Variation {
  /** Settings for every command, and for the server. */
  env?(): Promise<NodeJS.ProcessEnv>;
  /** The flags and standard input with which `connect` gets the API's key. */
  credential?(api: MockApi): Promise<{ flags: string[]; input: string }>;
  /** Runs after `connect`, and before the server starts. */
  prepare?(installation: Installation, api: MockApi): Promise<unknown>;
}

export const standinWith = (name: string, { env: settings, credential, prepare }: Variation): Contender => ({
  name,

  async version() {
    if (!existsSync(ENTRY)) throw new Error('Standin is not built. Build it with: npm run build');
    return JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')).version;
  },

  async start({ api, core, folder }) {
    const installation = new Installation(folder, await settings?.());
    const binding = ['--host', `localhost:${api.port}`, '--allow-private', '--upstream-ca', api.caFile];
    const { flags, input } = (await credential?.(api)) ?? { flags: [], input: api.key };
    await installation.command(['connect', 'bench', ...binding, ...flags, '--agent', 'bench'], input);
    await prepare?.(installation, api);
    const { program } = await installation.serve(core);
    type Env = { env: { HTTPS_PROXY: string; SSL_CERT_FILE: string } };
    const { env } = await installation.command<Env>(['env', '--agent', 'bench']);
    return { proxy: { url: env.HTTPS_PROXY, program }, caFile: env.SSL_CERT_FILE, lagSeconds: 1 };
  },
});

export const standin = standinWith('standin', {});
