import { type GuardedFetch, guardedFetch, type Terms } from '../../../credentials/guarded-fetch.ts';
import { messageOf, Refusal, StandinError } from '../../../errors.ts';
import { AddressGuard } from '../../../proxy/upstream/address-guard.ts';
import { createDialer } from '../../../proxy/upstream/create-dialer.ts';
import { ownRoots } from '../../../tls/roots.ts';
import type { Cli } from '../../command.ts';
import { printable } from '../../output.ts';

/** The command's own way to an issuer, under the guard that the server's calls are under. */
export async function issuerFetch(terms: Terms, { env, output, call }: Cli): Promise<GuardedFetch> {
  const { proxyUrl, adminUrl } = await call('status', {});
  const { certificate } = await call('ca.show', {});
  const guard = new AddressGuard();
  for (const url of [proxyUrl, adminUrl]) if (url) guard.ownPorts.add(Number(new URL(url).port));
  const dialer = createDialer(env, output.redactor, { guard, ownCas: () => ownRoots(certificate, env) });
  const fetch = guardedFetch(dialer, terms);
  return (url, init) =>
    fetch(url, init).catch((error: unknown) => {
      const { message, retriable } = error instanceof Refusal ? error : { message: messageOf(error), retriable: true };
      const fix = 'Check the URL. A private address needs --allow-private, and a private CA --upstream-ca.';
      throw new StandinError(502, 'issuer_unreachable', `The call to ${url} failed: ${message}`, fix, retriable);
    });
}

export const signInFailed = (cause: string, fix = 'Nothing was stored. Run the command again.'): StandinError =>
  new StandinError(422, 'sign_in_failed', `The sign-in failed: ${cause}.`, fix);

/** Also with `--json`, since the command cannot finish unless a person reads it. Issuers wrote part of the text. */
export function tell({ output }: Cli, ...lines: string[]): void {
  process.stderr.write(`${lines.map((line) => printable(output.redactor.mask(line))).join('\n')}\n`);
}
