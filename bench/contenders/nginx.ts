import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAuthority, issueForLocalhost } from '../rig/certificates.ts';
import { freePort, untilListening } from '../rig/ports.ts';
import { findProgram, Program, run } from '../rig/programs.ts';
import type { Contender } from './contender.ts';

/** The practical limit: a fixed reverse proxy, with no CONNECT, no agent and no certificate to choose. */
export const nginx: Contender = {
  name: 'nginx',
  optional: true,
  lacks: ['http2', 'websocket', 'events'],

  version: async () =>
    (await run('sh', ['-c', '"$0" -v 2>&1', findProgram('nginx', 'nginx-light')])).replace(/.*nginx\//, ''),

  async start({ api, core, folder }) {
    const authority = await createAuthority(folder);
    const { certFile, keyFile } = await issueForLocalhost(folder, authority);
    const port = await freePort();
    const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${folder};`);
    writeFileSync(
      join(folder, 'nginx.conf'),
      `daemon off; master_process off; pid ${folder}/pid; error_log stderr;
events { worker_connections 4096; }
http {
  ${temporary.join(' ')}
  access_log ${folder}/access.log combined buffer=64k;
  keepalive_requests 1000000;
  upstream api { server 127.0.0.1:${api.port}; keepalive 64; keepalive_requests 1000000; }
  server {
    listen 127.0.0.1:${port} ssl;
    ssl_protocols TLSv1.3; ssl_certificate ${certFile}; ssl_certificate_key ${keyFile};
    client_max_body_size 0;
    location / {
      proxy_pass https://api;
      proxy_http_version 1.1; proxy_buffering off; proxy_request_buffering off; proxy_buffer_size 64k; proxy_buffers 4 64k;
      proxy_ssl_protocols TLSv1.3; proxy_ssl_verify on; proxy_ssl_name localhost;
      proxy_ssl_trusted_certificate ${api.caFile};
      proxy_set_header Connection "";
      proxy_set_header Authorization "Bearer ${api.key}";
    }
  }
}`,
    );
    const program = new Program(findProgram('nginx'), ['-e', 'stderr', '-c', join(folder, 'nginx.conf')], { core });
    await untilListening(program, port);
    return { proxy: { url: `https://127.0.0.1:${port}`, program }, caFile: authority.certFile };
  },
};
