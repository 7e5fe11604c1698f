import { constants } from 'node:crypto';
import { createSecureContext, type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { type Identity, type Issuer, LEAF_LIFETIME_MS } from './certificates.ts';

interface Leaf {
  readonly context: Promise<SecureContext>;
  readonly mintedAt: number;
  readonly signer: string | undefined;
}

/** Resuming would spare Standin one signature, and making the tickets for it costs more than that on every tunnel. */
const NO_RESUMPTION = constants.SSL_OP_NO_TICKET;

/** The certificates shown to agents, by host. */
export class LeafCache {
  readonly #issue: Issuer;
  readonly #leaves: LRUCache<string, Leaf>;

  constructor(issue: Issuer, max: number) {
    this.#issue = issue;
    this.#leaves = new LRUCache({ max });
  }

  /** Age is read off the wall clock on every hit: timers stand still while a laptop sleeps. */
  get(host: string): Promise<SecureContext> | undefined {
    const leaf = this.#leaves.get(host);
    if (!leaf || leaf.signer !== this.#issue.signer?.()) return undefined;
    const age = Date.now() - leaf.mintedAt;
    return age >= 0 && age < LEAF_LIFETIME_MS / 2 ? leaf.context : undefined;
  }

  /** `schedule` decides when the work starts. Callers that arrive before it ends share the result. */
  mint(host: string, schedule: (work: () => Promise<Identity>) => Promise<Identity>): Promise<SecureContext> {
    const context = schedule(() => this.#issue(host)).then(({ certificate, key }) =>
      createSecureContext({ cert: certificate, key: key.reveal(), secureOptions: NO_RESUMPTION }),
    );
    this.#leaves.set(host, { context, mintedAt: Date.now(), signer: this.#issue.signer?.() });
    context.catch(() => this.#leaves.delete(host));
    return context;
  }
}
