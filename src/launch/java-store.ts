import { createHash } from 'node:crypto';
import { certificatesIn } from '../tls/roots.ts';

const [MAGIC, FORMAT_VERSION, TRUSTED_CERTIFICATE] = [0xfeed_feed, 2, 2];
/** The password of every JDK's own store. It only keys a checksum, and this file holds nothing private. */
const PASSWORD = 'changeit';

function integer(value: number, bytes: 2 | 4): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeUIntBE(value, 0, bytes);
  return buffer;
}

const sized = (content: Buffer, bytes: 2 | 4): Buffer[] => [integer(content.length, bytes), content];

/**
 * The certificates of a PEM text as a JKS file, since Java reads no PEM. Every Java version reads JKS, and it is only
 * a list with a checksum: each certificate is copied in as it is.
 */
export function javaTrustStore(pem: string): Buffer {
  const certificates = certificatesIn(pem).map((one) => Buffer.from(one.replace(/-----.*-----/g, ''), 'base64'));
  const body = Buffer.concat([
    ...[MAGIC, FORMAT_VERSION, certificates.length].map((value) => integer(value, 4)),
    ...certificates.flatMap((certificate, index) => [
      integer(TRUSTED_CERTIFICATE, 4),
      ...sized(Buffer.from(`root-${index}`), 2),
      Buffer.alloc(8), // The date it was added. Zero keeps the file the same from one run to the next.
      ...sized(Buffer.from('X.509'), 2),
      ...sized(certificate, 4),
    ]),
  ]);
  const checksum = createHash('sha1').update(Buffer.from(PASSWORD, 'utf16le').swap16()).update('Mighty Aphrodite');
  return Buffer.concat([body, checksum.update(body).digest()]);
}
