import type { Redactor } from '../../redact/redactor.ts';
import { machineRoots } from '../../tls/roots.ts';
import { DEFAULT_LIMITS, type Limits } from '../limits.ts';
import { AddressGuard } from './address-guard.ts';
import { CompanyProxy } from './company-proxy.ts';
import { Dialer } from './dialer.ts';
import { type Lookup, Resolver, systemLookup } from './resolver.ts';

export interface DialerParts {
  readonly limits?: Limits;
  readonly guard?: AddressGuard;
  readonly lookup?: Lookup | undefined;
  /** Standin's own CAs. In a shell that has run `standin env` they are among the machine's roots, yet vouch for no API. */
  readonly ownCas?: () => readonly string[];
}

/** A dialer for this machine: its roots, its resolver and its company proxy. */
export function createDialer(env: NodeJS.ProcessEnv, redactor: Redactor, parts: DialerParts = {}): Dialer {
  const { limits = DEFAULT_LIMITS, guard = new AddressGuard(), lookup = systemLookup, ownCas = () => [] } = parts;
  const companyProxy = CompanyProxy.from(env);
  if (companyProxy?.password) redactor.learn(companyProxy.password, "the upstream proxy's password");
  const roots = (): string[] => {
    const own = ownCas();
    return machineRoots(env).filter((root) => !own.includes(root));
  };
  return new Dialer({
    guard,
    resolver: new Resolver(lookup, limits.lookupsPerAgent),
    roots,
    dialSeconds: limits.dialSeconds,
    companyProxy,
  });
}
