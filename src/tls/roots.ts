import { existsSync, readFileSync } from 'node:fs';
import tls from 'node:tls';

/** Where Debian, Fedora, SUSE, and Alpine or macOS keep the system's roots. */
export const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** The certificates in a PEM text, in one spelling. Anything else in it, a private key above all, is left behind. */
export function certificatesIn(pem: string): string[] {
  return [...pem.matchAll(/-----BEGIN CERTIFICATE-----([\w+/=\s]+)-----END CERTIFICATE-----/g)].map(([, body = '']) => {
    const lines = body.replace(/\s/g, '').replace(/.{1,64}/g, '$&\n');
    return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
  });
}

/** A variable that names a folder, or a file that is gone or locked, adds no roots. OpenSSL and Node do the same. */
function readRoots(file: string): string {
  try {
    return readFileSync(file, 'latin1');
  } catch {
    return '';
  }
}

/** What this machine trusts: the public roots, the system's store, and the files that the usual variables name. */
export function machineRoots(env: NodeJS.ProcessEnv): string[] {
  const files = new Set([SYSTEM_BUNDLES.find(existsSync), env.SSL_CERT_FILE, env.NODE_EXTRA_CA_CERTS]);
  const fromFiles = [...files].flatMap((file) => (file ? readRoots(file) : []));
  // Node 22.15 and later can read the macOS keychain and the Windows store.
  const fromStore = (tls as { getCACertificates?(type: string): string[] }).getCACertificates?.('system') ?? [];
  return [...new Set([...tls.rootCertificates, ...fromFiles, ...fromStore].flatMap(certificatesIn))];
}

/** Many clients replace their roots with the file they are given, so it must hold all of them. */
export function trustBundle(authority: string, env: NodeJS.ProcessEnv): string {
  return [...new Set([...certificatesIn(authority), ...machineRoots(env)])].join('');
}
