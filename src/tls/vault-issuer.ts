import type { Authority } from '../vault/model.ts';
import type { Vault } from '../vault/vault.ts';
import { currentAuthority, nextAuthority, unsealAuthority } from './authorities.ts';
import { createIssuer, type Identity, type Issuer } from './certificates.ts';
import { expiryOf } from './expiry.ts';

/** Issues under whichever of the vault's CAs should sign at the time, so that a rotation needs no restart. */
export function vaultIssuer(vault: Vault): Issuer {
  const expiries = new WeakMap<Authority, number>();
  const issuers = new WeakMap<Authority, Promise<Issuer>>();

  /** During an overlap it is the old CA, which every agent trusts, unless that has expired and none does. */
  const signer = (): Authority => {
    const [current, next] = [currentAuthority(vault.state), nextAuthority(vault.state)];
    if (!next) return current;
    const expiry = expiries.get(current) ?? expiryOf(current.certificate).getTime();
    expiries.set(current, expiry);
    return Date.now() < expiry ? current : next;
  };

  const issuer = (): Promise<Issuer> => {
    const authority = signer();
    const ready = issuers.get(authority) ?? createIssuer(unsealAuthority(vault, authority));
    issuers.set(authority, ready);
    // Its library is loaded now, and there may have been no descriptor free for that.
    ready.catch(() => issuers.delete(authority));
    return ready;
  };

  // A CA whose key does not open stops start-up, and not the first request.
  unsealAuthority(vault, signer());
  const issue = async (host: string): Promise<Identity> => (await issuer())(host);
  return Object.assign(issue, { signer: (): string => signer().certificate });
}
