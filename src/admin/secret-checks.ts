import { X509Certificate } from 'node:crypto';
import { SHARED_DOMAINS } from '../catalog/catalog.ts';
import { invalid } from '../errors.ts';
import { onDemand } from '../on-demand.ts';
import { hostPattern, isWildcard } from '../policy/hosts.ts';
import { certificatesIn } from '../tls/roots.ts';

/** It is large, and few secrets have a wildcard. */
const suffixList = onDemand<typeof import('tldts')>('tldts');

/** A key bound to `*.github.io` would go to anyone who can make a page there. */
export function checkHosts(hosts: readonly string[]): void {
  for (const text of hosts) {
    const pattern = hostPattern(text);
    const refuse = (cause: string): never => {
      throw invalid('invalid_host', `A secret cannot be bound to ${text}: ${cause}.`, 'Name the exact host and port.');
    };
    if (pattern.host === '*' || pattern.port === '*') refuse('it must name its hosts and ports');
    if (!isWildcard(pattern)) continue;
    const { getDomain } = suffixList();
    const domain = pattern.host.slice(2);
    const owner = getDomain(domain, { allowPrivateDomains: true });
    // Asking about a name one level down also finds suffixes that are listed as wildcards.
    if (owner === null || owner !== getDomain(`any.${domain}`, { allowPrivateDomains: true })) {
      refuse(`${domain} is a public suffix, under which anyone can register a name`);
    }
    const shared = SHARED_DOMAINS.find(
      (own) => own === domain || own.endsWith(`.${domain}`) || domain.endsWith(`.${own}`),
    );
    if (shared) refuse(`the hosts under ${shared} belong to different customers`);
  }
}

export function readCa(pem: string): string {
  try {
    const certificates = certificatesIn(pem).map((certificate) => new X509Certificate(certificate).toString());
    // One that was cut short must not be dropped in silence.
    if (certificates.length > 0 && certificates.length === pem.split('BEGIN CERTIFICATE-').length - 1)
      return certificates.join('');
  } catch {
    // Reported below, like a file with no certificate at all.
  }
  throw invalid(
    'invalid_ca',
    'The upstream CA is not a valid PEM certificate.',
    'Give whole -----BEGIN CERTIFICATE----- blocks, in ASCII. For a binary file: openssl x509 -inform der -in FILE',
  );
}
