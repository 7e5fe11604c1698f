import { join } from 'node:path';
import { findProgram, run } from './programs.ts';

/** A second name of the mock API, for a proxy that takes no bare `localhost`. */
export const DOTTED_LOCALHOST = 'api.localhost';

export interface Certificate {
  certFile: string;
  keyFile: string;
}

export function createAuthority(folder: string): Promise<Certificate> {
  return create(folder, 'ca', [
    ['-subj', '/CN=Benchmark CA'],
    ['-addext', 'basicConstraints=critical,CA:TRUE'],
    ['-addext', 'keyUsage=critical,keyCertSign'],
  ]);
}

export function issueForLocalhost(folder: string, authority: Certificate): Promise<Certificate> {
  return create(folder, 'localhost', [
    ['-subj', '/CN=localhost'],
    ['-addext', `subjectAltName=DNS:localhost,DNS:${DOTTED_LOCALHOST}`],
    ['-CA', authority.certFile],
    ['-CAkey', authority.keyFile],
  ]);
}

async function create(folder: string, name: string, options: [string, string][]): Promise<Certificate> {
  const certFile = join(folder, `${name}.pem`);
  const keyFile = join(folder, `${name}.key`);
  const request = 'req -x509 -config /dev/null -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' ');
  await run(findProgram('openssl', 'openssl'), [...request, '-out', certFile, '-keyout', keyFile, ...options.flat()]);
  return { certFile, keyFile };
}
