import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAuthority } from '../rig/certificates.ts';
import { freePort, untilListening } from '../rig/ports.ts';
import { findProgram, Program, run } from '../rig/programs.ts';
import type { Contender } from './contender.ts';

export const ironProxy: Contender = {
  name: 'iron-proxy',
  optional: true,
  credentialProxy: true,

  version: () => run(findProgram('iron-proxy'), ['version']),

  async start({ api, core, folder }) {
    const authority = await createAuthority(folder);
    const port = await freePort();
    const anyPort = '127.0.0.1:0';
    const swap = {
      source: { type: 'env', var: 'API_KEY' },
      replace: { proxy_value: 'placeholder', match_headers: ['Authorization'] },
      rules: [{ host: 'localhost' }],
    };
    // It logs each request to standard error.
    const settings = {
      dns: { enabled: false },
      metrics: { listen: anyPort },
      proxy: {
        http_listen: anyPort,
        https_listen: anyPort,
        tunnel_listen: `127.0.0.1:${port}`,
        upstream_deny_cidrs: [],
      },
      tls: { ca_cert: authority.certFile, ca_key: authority.keyFile },
      transforms: [
        { name: 'allowlist', config: { domains: ['localhost'] } },
        { name: 'secrets', config: { secrets: [swap] } },
      ],
    };
    const file = join(folder, 'settings.yaml');
    writeFileSync(file, JSON.stringify(settings));
    const env = { API_KEY: api.key, SSL_CERT_FILE: api.caFile };
    const program = new Program(findProgram('iron-proxy'), ['-config', file], { core, env });
    await untilListening(program, port);
    return { proxy: { url: `http://127.0.0.1:${port}`, program }, caFile: authority.certFile };
  },
};
