import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { createAuthority, issueForLocalhost } from './certificates.ts';
import { newVendorKey } from './keys.ts';
import { type Cores, chooseCores } from './machine.ts';
import { findProgram, Program, run } from './programs.ts';
import { scratchFile, scratchFolder } from './scratch.ts';

export interface MockApi {
  port: number;
  caFile: string;
  key: string;
  /** Sent back only to a request that carried the key. No proxy is told it. */
  proof: string;
}

/** What stays the same for every contender. */
export interface Rig {
  cores: Cores;
  api: MockApi;
  goVersion: string;
  startLoad(settings: object): Program;
}

export async function assembleRig(): Promise<Rig> {
  const cores = chooseCores();
  const go = findProgram('go', 'golang-go');
  const traffic = scratchFile('traffic');
  const cwd = fileURLToPath(new URL('../traffic', import.meta.url));
  await run(go, ['build', '-buildvcs=false', '-o', traffic], { cwd, env: { ...process.env, CGO_ENABLED: '0' } });
  const goVersion = await run(go, ['env', 'GOVERSION']);
  await run(findProgram('taskset', 'util-linux'), ['-a', '-p', '-c', String(cores.load), String(process.pid)]);

  const startTraffic = (role: 'api' | 'load', settings: object) =>
    new Program(traffic, [role], { core: cores.load, env: { GOGC: '400' }, input: JSON.stringify(settings) });

  const folder = scratchFolder('api');
  const authority = await createAuthority(folder);
  const key = newVendorKey();
  const proof = randomBytes(12).toString('hex');
  const program = startTraffic('api', { ...(await issueForLocalhost(folder, authority)), key, proof });
  const { port } = await program.next<{ port: number }>();

  return {
    cores,
    goVersion,
    api: { port, caFile: authority.certFile, key, proof },
    startLoad: (settings) => startTraffic('load', { apiPort: port, proof, ...settings }),
  };
}
