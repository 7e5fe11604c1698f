import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, untilListening } from '../rig/ports.ts';
import { findProgram, Program, run } from '../rig/programs.ts';
import type { Contender } from './contender.ts';

const ENV = { PATH: process.env.PATH, VARLOCK_TELEMETRY_DISABLED: 'true' };

export const varlock: Contender = {
  name: 'varlock',
  optional: true,
  credentialProxy: true,
  lacks: ['http2', 'websocket'],

  version: () => run(findProgram('varlock'), ['--version'], { env: ENV }),

  async start({ api, core, folder }) {
    const port = await freePort();
    const schema = `# @sensitive\n# @proxy(domain="localhost")\n# @placeholder=placeholder\nAPI_KEY=${api.key}\n`;
    writeFileSync(join(folder, '.env.schema'), schema);
    const env = { ...ENV, HOME: folder, NODE_EXTRA_CA_CERTS: api.caFile };
    const args = ['proxy', 'start', '--port', String(port), '--cert-dir', folder];
    const program = new Program(findProgram('varlock'), args, { core, env, cwd: folder, logsToStdout: true });
    await untilListening(program, port);
    return { proxy: { url: `http://127.0.0.1:${port}`, program }, caFile: join(folder, 'ca-cert.pem') };
  },
};
