import { createPrivateKey, KeyObject } from 'node:crypto';
import { isIP } from 'node:net';
import { onDemand } from '../on-demand.ts';
import { Plaintext } from '../redact/plaintext.ts';
import { newAuthorityName } from './lineage.ts';

const [reflection, library] = [
  onDemand('reflect-metadata'),
  onDemand<typeof import('@peculiar/x509')>('@peculiar/x509'),
];
/** The library needs `Reflect.metadata` to be there first. */
const loadX509 = (): ReturnType<typeof library> => {
  reflection();
  return library();
};

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 24 * 60 * 60 * 1000;
const CA_LIFETIME_MS = 3650 * DAY_MS;
export const LEAF_LIFETIME_MS = 30 * DAY_MS;
/** For clients whose clocks run behind, as in a VM that has slept. */
const BACKDATE_MS = 2 * DAY_MS;

/** Both in PEM. */
export interface Identity {
  readonly certificate: string;
  readonly key: Plaintext;
}

const newKeyPair = (): Promise<Record<'publicKey' | 'privateKey', CryptoKey>> =>
  crypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
const toPem = (key: CryptoKey): Plaintext =>
  new Plaintext(KeyObject.from(key).export({ type: 'pkcs8', format: 'pem' }).toString());

function validity(lifetime: number): { notBefore: Date; notAfter: Date } {
  return { notBefore: new Date(Date.now() - BACKDATE_MS), notAfter: new Date(Date.now() + lifetime) };
}

export async function createAuthority(predecessor?: string): Promise<Identity> {
  const x509 = loadX509();
  const keys = await newKeyPair();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: `O=Standin, CN=${newAuthorityName(predecessor)}`,
    ...validity(CA_LIFETIME_MS),
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return { certificate: `${certificate.toString('pem')}\n`, key: toPem(keys.privateKey) };
}

export interface Issuer {
  (host: string): Promise<Identity>;
  /** The certificate of the CA that would sign now, where that can change. */
  readonly signer?: () => string;
}

/** Every leaf shares one key, which lives only in memory: making a key per host would be the slow part. */
export async function createIssuer(authority: Identity): Promise<Issuer> {
  const x509 = loadX509();
  const parent = new x509.X509Certificate(authority.certificate);
  const pkcs8 = createPrivateKey(authority.key.reveal()).export({ type: 'pkcs8', format: 'der' });
  const signingKey = await crypto.subtle.importKey('pkcs8', pkcs8, ALGORITHM, false, ['sign']);
  const keys = await newKeyPair();
  const key = toPem(keys.privateKey);
  const extensions = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    await x509.AuthorityKeyIdentifierExtension.create(parent.publicKey),
  ];
  return async (host) => {
    const certificate = await x509.X509CertificateGenerator.create({
      // A common name holds 64 characters at most. Clients go by the alternative name.
      subject: [{ O: ['Standin'] }, { CN: [host.slice(-64)] }],
      issuer: parent.subjectName,
      ...validity(LEAF_LIFETIME_MS),
      publicKey: keys.publicKey,
      signingKey,
      signingAlgorithm: ALGORITHM,
      extensions: [
        ...extensions,
        new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? 'ip' : 'dns', value: host }]),
      ],
    });
    return { certificate: certificate.toString('pem'), key };
  };
}
