import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, untilListening } from '../rig/ports.ts';
import { findProgram, Program, run } from '../rig/programs.ts';
import type { Contender } from './contender.ts';

export const mitmproxy: Contender = {
  name: 'mitmproxy',
  optional: true,

  version: async () => /Mitmproxy: (\S+)/.exec(await run(findProgram('mitmdump'), ['--version']))?.[1] ?? '',

  async start({ api, core, folder }) {
    const port = await freePort();
    // It prints a line for each request.
    const settings = {
      listen_host: '127.0.0.1',
      listen_port: port,
      ssl_verify_upstream_trusted_ca: api.caFile,
      modify_headers: [`/~q & ~d localhost/Authorization/Bearer ${api.key}`],
      stream_large_bodies: '64k',
    };
    writeFileSync(join(folder, 'config.yaml'), JSON.stringify(settings));
    const program = new Program(findProgram('mitmdump'), ['--set', `confdir=${folder}`], { core, logsToStdout: true });
    await untilListening(program, port);
    return { proxy: { url: `http://127.0.0.1:${port}`, program }, caFile: join(folder, 'mitmproxy-ca-cert.pem') };
  },
};
