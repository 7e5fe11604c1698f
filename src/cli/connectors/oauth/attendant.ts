import { type GuardedFetch, guardedFetch, type Terms } from '../../../credentials/guarded-fetch.ts';
import { type Attendant, withIssuerErrors } from '../../../credentials/oauth/sign-in.ts';
import { AddressGuard } from '../../../proxy/upstream/address-guard.ts';
import { createDialer } from '../../../proxy/upstream/create-dialer.ts';
import { ownRoots } from '../../../tls/roots.ts';
import type { Cli } from '../../command.ts';
import { printable } from '../../output.ts';

/** The command's own way to an issuer, under the guard that the server's calls are under. */
async function issuerFetch(terms: Terms, { env, output, call }: Cli): Promise<GuardedFetch> {
  const { proxyUrl, adminUrl } = await call('status', {});
  const { certificate } = await call('ca.show', {});
  const guard = new AddressGuard();
  for (const url of [proxyUrl, adminUrl]) if (url) guard.ownPorts.add(Number(new URL(url).port));
  const dialer = createDialer(env, output.redactor, { guard, ownCas: () => ownRoots(certificate, env) });
  return withIssuerErrors(guardedFetch(dialer, terms));
}

export function commandAttendant(terms: Terms, cli: Cli): Attendant {
  const { redactor } = cli.output;
  let made: Promise<GuardedFetch> | undefined;
  return {
    redactor,
    async fetch(url, init) {
      made ??= issuerFetch(terms, cli);
      return (await made)(url, init);
    },
    tell: (...lines) => cli.output.tell(lines.map((line) => printable(redactor.mask(line))).join('\n')),
  };
}
