import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Program, run } from '../rig/programs.ts';
import type { MockApi } from '../rig/rig.ts';
import type { Contender } from './contender.ts';

const ENTRY = fileURLToPath(new URL('../../dist/standin.cjs', import.meta.url));

type Envelope<T> = { ok: true; data: T } | { ok: false; error: { code: string; message: string } };

/** The flags and standard input with which `connect` gets the API's key. */
type Credential = (api: MockApi) => Promise<{ flags: string[]; input: string }>;

export const standinWith = (name: string, credential: Credential): Contender => ({
  name,

  async version() {
    if (!existsSync(ENTRY)) throw new Error('Standin is not built. Build it with: npm run build');
    return JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')).version;
  },

  async start({ api, core, folder }) {
    // Inherited settings would take Standin off its defaults, or point these commands at a real vault.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('STANDIN_'));
    const env = { ...Object.fromEntries(inherited), STANDIN_HOME: folder };
    const command = async <T>(args: string[], input?: string) =>
      dataOf<T>(JSON.parse(await run(process.execPath, [ENTRY, ...args, '--json'], { env, input })));

    const nodeFlags = process.env.BENCH_NODE_FLAGS?.match(/\S+/g) ?? [];
    const serve = ['serve', '--proxy', '127.0.0.1:0', '--admin', '127.0.0.1:0', '--json'];
    const program = new Program(process.execPath, [...nodeFlags, ENTRY, ...serve], { core, env });
    dataOf(await program.next());

    const binding = ['--host', `localhost:${api.port}`, '--allow-private', '--upstream-ca', api.caFile];
    const { flags, input } = await credential(api);
    await command(['connect', 'bench', ...binding, ...flags, '--agent', 'bench'], input);
    const agent = await command<{ env: { HTTPS_PROXY: string; SSL_CERT_FILE: string } }>(['env', '--agent', 'bench']);
    return { proxy: { url: agent.env.HTTPS_PROXY, program }, caFile: agent.env.SSL_CERT_FILE };
  },
});

export const standin = standinWith('standin', async ({ key }) => ({ flags: [], input: key }));

function dataOf<T>(envelope: Envelope<T>): T {
  if (!envelope.ok) throw new Error(`Standin answered ${envelope.error.code}: ${envelope.error.message}`);
  return envelope.data;
}
