import { chownSync, copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Certificate, createAuthority } from '../rig/certificates.ts';
import { freePort, untilListening } from '../rig/ports.ts';
import { findProgram, Program, run } from '../rig/programs.ts';
import type { MockApi } from '../rig/rig.ts';
import type { Contender } from './contender.ts';

const PACKAGE = 'squid-openssl';
const NOBODY = { uid: 65534, gid: 65534 };

export const squid: Contender = {
  name: 'squid',
  lacks: ['http2'],

  async version() {
    const about = await run(findProgram('squid', PACKAGE), ['-v']);
    if (!about.includes('--with-openssl')) {
      throw new Error(`This Squid was built without ssl_bump. Install one with: apt install ${PACKAGE}`);
    }
    return `${about.match(/Version (\S+)/)?.[1]} (${about.match(/OpenSSL [\d.]+/)?.[0] ?? 'OpenSSL'})`;
  },

  async start({ api, core, folder }) {
    const authority = await createAuthority(folder);
    const port = await freePort();
    copyFileSync(api.caFile, join(folder, 'api-ca.pem'));
    writeFileSync(join(folder, 'hosts'), '127.0.0.1 localhost\n');
    writeFileSync(join(folder, 'squid.conf'), configuration(port, authority, api, folder));

    const user = process.getuid?.() === 0 ? NOBODY : undefined;
    if (user) for (const name of ['.', ...readdirSync(folder)]) chownSync(join(folder, name), user.uid, user.gid);
    // The service name keeps its shared memory apart from that of any other Squid.
    const args = ['-N', '-d', '1', '-n', `bench${port}`, '-f', join(folder, 'squid.conf')];
    const program = new Program(findProgram('squid', PACKAGE), args, { core, cwd: folder, ...user });
    await untilListening(program, port);
    return { proxy: { url: `http://127.0.0.1:${port}`, program }, caFile: authority.certFile };
  },
};

/** Squid at its best for this job. Unlike Standin, it is not asked to authenticate the client. */
function configuration(port: number, authority: Certificate, api: MockApi, folder: string): string {
  return `
# Leaves take the CA's key type, P-256. Bumping at the first step lets tunnels share upstream connections.
http_port 127.0.0.1:${port} ssl-bump generate-host-certificates=on tls-cert=${authority.certFile} tls-key=${authority.keyFile}
sslcrtd_program ${findProgram('security_file_certgen', PACKAGE)}
sslcrtd_children 1 startup=1
ssl_bump bump all
tls_outgoing_options cafile=${folder}/api-ca.pem default-ca=off

acl api_host dstdomain -n localhost
acl api_port port ${api.port}
http_access allow api_host api_port
http_access deny all
request_header_access Authorization deny api_host
request_header_replace Authorization Bearer ${api.key}
http_upgrade_request_protocols websocket allow all

access_log stdio:${folder}/access.log squid !CONNECT
buffered_logs on
cache deny all
cache_mem 0
client_persistent_connections on
server_persistent_connections on
# Otherwise every POST opens a new upstream connection.
server_pconn_for_nonretriable allow all
via off
forwarded_for transparent
client_db off
eui_lookup off
pinger_enable off

hosts_file ${folder}/hosts
visible_hostname bench
cache_log ${folder}/cache.log
pid_filename none
netdb_filename none
shutdown_lifetime 0 seconds
`;
}
