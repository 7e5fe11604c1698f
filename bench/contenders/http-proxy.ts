import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createAuthority, issueForLocalhost } from '../rig/certificates.ts';
import { Program } from '../rig/programs.ts';
import type { Contender } from './contender.ts';
import type { Settings } from './http-proxy-server.ts';

const SERVER = fileURLToPath(new URL('./http-proxy-server.ts', import.meta.url));

export const httpProxy: Contender = {
  name: 'http-proxy',
  lacks: ['http2'],

  version: async () => createRequire(import.meta.url)('http-proxy/package.json').version,

  async start({ api, core, folder }) {
    const authority = await createAuthority(folder);
    const settings: Settings = {
      ...(await issueForLocalhost(folder, authority)),
      apiPort: api.port,
      apiCaFile: api.caFile,
      key: api.key,
      logFile: join(folder, 'access.log'),
    };
    const input = JSON.stringify(settings);
    const program = new Program(process.execPath, ['--import', import.meta.resolve('tsx'), SERVER], { core, input });
    const { port } = await program.next<{ port: number }>();
    return { proxy: { url: `http://127.0.0.1:${port}`, program }, caFile: authority.certFile };
  },
};
