import { existsSync, readFileSync } from 'node:fs';
import tls from 'node:tls';
import { lineageOf } from './lineage.ts';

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
  // Such as the macOS keychain.
  const fromStore = tls.getCACertificates('system');
  return [...new Set([...tls.rootCertificates, ...fromFiles, ...fromStore].flatMap(certificatesIn))];
}

/** A shell that has run `standin env` has our own CAs among its roots, and keeps them there after they are retired. */
function isOwn(authority: string): (root: string) => boolean {
  const own = certificatesIn(authority);
  const lineage = own[0] && lineageOf(own[0]);
  return (root) => own.includes(root) || (lineage !== undefined && lineageOf(root) === lineage);
}

export const ownRoots = (authority: string, env: NodeJS.ProcessEnv): string[] =>
  machineRoots(env).filter(isOwn(authority));

/** Many clients replace their roots with the file they are given, so it must hold all of them. */
export function trustBundle(authority: string, env: NodeJS.ProcessEnv): string {
  const own = isOwn(authority);
  return [...certificatesIn(authority), ...machineRoots(env).filter((root) => !own(root))].join('');
}
