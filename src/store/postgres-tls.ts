import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { messageOf } from '../errors.ts';
import type { TlsFiles } from './database-url.ts';
import { unusable } from './postgres-errors.ts';

export function readTlsOptions(files: TlsFiles): ConnectionOptions {
  const read = (parameter: keyof TlsFiles): string | undefined => {
    const file = files[parameter];
    if (file === undefined) return undefined;
    try {
      const text = readFileSync(file, 'utf8');
      // Node takes an empty list of CAs to mean all the public ones.
      if (!text.includes('-----BEGIN ')) throw new Error(`${file} is not in PEM`);
      return text;
    } catch (error) {
      throw unusable(`The file in ${parameter} cannot be used: ${messageOf(error)}.`);
    }
  };
  // Said outright, or NODE_TLS_REJECT_UNAUTHORIZED would decide.
  return { rejectUnauthorized: true, ca: read('sslrootcert'), cert: read('sslcert'), key: read('sslkey') };
}
