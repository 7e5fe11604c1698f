import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DOTTED_LOCALHOST } from '../rig/certificates.ts';
import { freePort, untilListening } from '../rig/ports.ts';
import { findProgram, Program, run } from '../rig/programs.ts';
import type { Contender } from './contender.ts';

const NO_TELEMETRY = { AGENT_VAULT_TELEMETRY: 'false' };

export const agentVault: Contender = {
  name: 'agent-vault',
  optional: true,
  credentialProxy: true,
  lacks: ['http2'],

  version: async () =>
    /agent-vault (\S+)/.exec(await run(findProgram('agent-vault'), ['version'], { env: NO_TELEMETRY }))?.[1] ?? '',

  async start({ api, core, folder }) {
    const binary = findProgram('agent-vault');
    const [adminPort, port] = [await freePort(), await freePort()];
    const env = {
      ...NO_TELEMETRY,
      PATH: process.env.PATH,
      HOME: folder,
      SSL_CERT_FILE: api.caFile,
      AGENT_VAULT_MASTER_PASSWORD: randomUUID(),
      AGENT_VAULT_ALLOW_PRIVATE_RANGES: 'true',
      AGENT_VAULT_RATELIMIT_PROFILE: 'off',
    };
    // It takes only host names with a dot, so it gets a hosts file of its own. It logs each request to its database.
    const hosts = join(folder, 'hosts');
    writeFileSync(hosts, `127.0.0.1 localhost ${DOTTED_LOCALHOST}\n`);
    const withHosts = ['-rm', 'sh', '-c', 'mount --bind "$0" /etc/hosts && exec "$@"', hosts];
    const serve = ['server', '--host', '127.0.0.1', '--port', String(adminPort), '--mitm-port', String(port)];
    const program = new Program(findProgram('unshare', 'util-linux'), [...withHosts, binary, ...serve], { core, env });
    await untilListening(program, port);
    await untilListening(program, adminPort);

    const command = (line: string, input?: string) => run(binary, line.split(' '), { env, input });
    const address = `--address http://127.0.0.1:${adminPort}`;
    await command(`auth register ${address} --email bench@example.com --password-stdin`, randomUUID());
    await command(`vault credential set API_KEY=${api.key}`);
    await command(`vault service add --name bench --host ${DOTTED_LOCALHOST} --auth-type bearer --token-key API_KEY`);
    const token = await command('agent create bench --vault default:proxy --token-only');
    const caFile = join(folder, 'ca.pem');
    writeFileSync(caFile, await command(`ca fetch ${address}`));
    return { proxy: { url: `http://${token}:default@127.0.0.1:${port}`, program }, caFile, host: DOTTED_LOCALHOST };
  },
};
