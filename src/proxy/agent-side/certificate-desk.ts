import type { SecureContext } from 'node:tls';
import type { Refusal } from '../../errors.ts';
import type { Issuer } from '../../tls/certificates.ts';
import { LeafCache } from '../../tls/leaf-cache.ts';
import { TokenBucket } from '../../token-bucket.ts';
import { Turnstile } from '../../turnstile.ts';
import type { Limits } from '../limits.ts';
import { overLimit } from '../quota.ts';

const BURST_SECONDS = 20;

const bucketFor = (perSecond: number): TokenBucket => new TokenBucket({ perSecond, burst: perSecond * BURST_SECONDS });

/** Hands out leaf certificates, minting them for known agents only, one at a time for each and within a rate. */
export class CertificateDesk {
  readonly #leaves: LeafCache;
  readonly #limits: Limits;
  readonly #turnstile = new Turnstile(1);
  readonly #perAgent = new Map<string, TokenBucket>();
  readonly #overall: TokenBucket;

  constructor(issue: Issuer, limits: Limits) {
    this.#leaves = new LeafCache(issue, limits.cachedCertificates);
    this.#limits = limits;
    this.#overall = bucketFor(limits.certificatesPerSecond);
  }

  contextFor(host: string, agent: string): Promise<SecureContext> | Refusal {
    const cached = this.#leaves.get(host);
    if (cached) return cached;
    const { certificatesPerSecond, certificatesPerSecondPerAgent } = this.#limits;
    const own = this.#perAgent.get(agent) ?? bucketFor(certificatesPerSecondPerAgent);
    this.#perAgent.set(agent, own);
    if (!own.take()) return overLimit(429, 'certificatesPerSecondPerAgent', certificatesPerSecondPerAgent);
    if (!this.#overall.take()) return overLimit(503, 'certificatesPerSecond', certificatesPerSecond);
    return this.#leaves.mint(host, (work) => this.#turnstile.run(agent, work));
  }
}
