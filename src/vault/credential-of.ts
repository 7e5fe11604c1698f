import { kindOf } from '../credentials/kinds.ts';
import type { Credential, Lease } from '../inject/credential.ts';
import { effectiveSlots } from '../inject/value-check.ts';
import { type Endpoint, hostPattern, isWildcard, matchesEndpoint, matchesName } from '../policy/hosts.ts';
import { PathPattern } from '../policy/path-pattern.ts';
import { Plaintext } from '../redact/plaintext.ts';
import { currentVersion, type Secret } from './model.ts';

/** A secret as it applies to one host. */
export function credentialOf(secret: Secret, endpoint: Endpoint, value: Plaintext, lease?: Lease): Credential {
  const overrides = secret.overrides.filter(
    ({ host }) => host === undefined || matchesName(hostPattern(host), endpoint.host),
  );
  const hostWide = overrides.filter(({ path }) => path === undefined).reverse();
  const onlyByWildcard = secret.hosts
    .map(hostPattern)
    .every((host) => isWildcard(host) || !matchesEndpoint(host, endpoint));
  const version = currentVersion(secret);
  const credential: Credential = {
    name: secret.name,
    version: version.number,
    value,
    lease,
    signer: undefined,
    env: secret.env,
    paths: secret.paths.map((path) => new PathPattern(path)),
    slots: hostWide.find(({ slots }) => slots)?.slots ?? effectiveSlots(secret),
    placeholderOnly:
      hostWide.find((own) => own.placeholderOnly !== undefined)?.placeholderOnly ??
      secret.placeholderOnly ??
      onlyByWildcard,
    foreign: hostWide.find(({ foreign }) => foreign)?.foreign ?? secret.foreign,
    byPath: overrides.flatMap((own) => (own.path === undefined ? [] : { ...own, path: new PathPattern(own.path) })),
    fromCatalog: secret.service !== undefined,
    upstreamCa: secret.upstreamCa,
    allowPrivate: secret.allowPrivate,
    passCookies: secret.cookies === 'pass',
  };
  const signer = kindOf(secret.source)?.signer?.(value, secret.source as never);
  if (!signer) return credential;
  // The material holds the secret key, which no request may carry.
  const byPath = credential.byPath.map(({ slots: _, ...conduct }) => conduct);
  return { ...credential, signer, value: new Plaintext(''), slots: [], byPath };
}
