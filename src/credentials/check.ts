import type { Service } from '../catalog/schema.ts';
import { messageOf, Refusal } from '../errors.ts';
import { applyEdits } from '../inject/apply.ts';
import type { Credential } from '../inject/credential.ts';
import { Watchlist } from '../inject/offers.ts';
import { planInjection } from '../inject/plan.ts';
import { headerPairs } from '../inject/request.ts';
import { type Endpoint, hostPattern, matchesEndpoint, parseEndpoint } from '../policy/hosts.ts';
import { readingsOf } from '../policy/path-readings.ts';
import type { Secret } from '../vault/model.ts';
import type { GuardedFetch } from './guarded-fetch.ts';

export type Check = NonNullable<Service['check']> & { readonly endpoint: Endpoint };

export type CheckResult = {
  readonly verdict: 'accepted' | 'rejected' | 'unknown';
  readonly detail: string;
  readonly status?: number;
};

const TIMEOUT_MS = 10_000;

/** The secret's own check URL or its service's, and only over TLS on a host that the secret is bound to. */
export function checkFor(secret: Pick<Secret, 'checkUrl' | 'hosts'>, service: Service | undefined): Check | undefined {
  const check = secret.checkUrl === undefined ? service?.check : { url: secret.checkUrl };
  const url = URL.parse(check?.url ?? '');
  const endpoint = url?.protocol === 'https:' ? parseEndpoint(url.host, 443) : undefined;
  const isBound = endpoint && secret.hosts.some((host) => matchesEndpoint(hostPattern(host), endpoint));
  return check && isBound ? { ...check, endpoint } : undefined;
}

/** Makes the call as an agent would, by the same placeholder rules. The reply goes no further than this function. */
export async function runCheck(check: Check, credential: Credential, fetch: GuardedFetch): Promise<CheckResult> {
  const { origin, pathname: path, search } = new URL(check.url);
  const method = check.method ?? 'GET';
  const headers = Object.entries(check.headers ?? {}).flat();
  const request = {
    methods: [method],
    paths: readingsOf(path) ?? [],
    path,
    query: search.slice(1) || undefined,
    headers,
  };
  const credentials = [{ ...credential, placeholderOnly: false }];
  const plan = planInjection(request, credentials, new Watchlist(credentials));
  if (plan.kind !== 'inject' || plan.edits.length === 0)
    return { verdict: 'unknown', detail: "the check URL is outside the secret's paths or slots" };

  const sent = applyEdits(request, plan.edits);
  try {
    const url = `${origin}${sent.path}${sent.query ? `?${sent.query}` : ''}`;
    const reply = await fetch(url, {
      method,
      headers: headerPairs(sent.headers),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { status } = reply;
    const detail = `${origin} answered ${status}`;
    const saysRejected = check.rejectedBody !== undefined && (await reply.text()).includes(check.rejectedBody);
    if (status === 401 || status === 403 || saysRejected) return { verdict: 'rejected', detail, status };
    return { verdict: reply.ok ? 'accepted' : 'unknown', detail, status };
  } catch (error) {
    return { verdict: 'unknown', detail: error instanceof Refusal ? error.message : messageOf(error) };
  }
}
