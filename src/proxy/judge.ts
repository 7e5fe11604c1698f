import type { Refusal } from '../errors.ts';
import { type AwsPlan, planAws, type Signing } from '../inject/aws/plan.ts';
import { type Edit, planInjection } from '../inject/plan.ts';
import type { AgentRequest } from '../inject/request.ts';
import { allowsPrivate, decide, namesHost, namesPath, tunnelRule } from '../policy/decide.ts';
import {
  blockedByDefault,
  blockedByRule,
  cleartextCredential,
  credentialNotFound,
  mintsCredential,
  tunnelWithdrawn,
} from './refusals.ts';
import type { Route } from './snapshot.ts';
import { isTokenRequest, placeholderToken } from './token-exchange.ts';

export interface Permit {
  readonly refusal?: undefined;
  readonly rule: string | undefined;
  readonly route: Route;
  readonly edits: readonly Edit[];
  readonly allowPrivate: boolean;
  /** Trusted for this request beside the machine's roots. */
  readonly ca: string | undefined;
  /** For a request to a secret's token URL: the body is needed first, and then this is the whole reply. */
  readonly tokenReply?: 'after body' | { readonly json: string };
  readonly signing?: Signing | undefined;
  /** The request may go only once it has been judged again with its body. */
  readonly needsBody?: boolean | undefined;
}

export type Judgement = Permit | { readonly refusal: Refusal; readonly rule: string | undefined };

/** Whether a request may go, and with which secrets. Pure: the same route and request always get the same answer. */
export function judge(route: Route, request: AgentRequest, secure: boolean): Judgement {
  const { policy, credentials } = route;
  if (request.methods[0] === 'CONNECT') {
    const by = tunnelRule(policy);
    return by ? permit(route, request, by.name, []) : { rule: undefined, refusal: tunnelWithdrawn(route) };
  }
  const verdict = decide(policy, request);
  const rule = typeof verdict.by === 'object' ? verdict.by.name : undefined;
  if (!verdict.allowed && verdict.by !== 'default') return { rule, refusal: blockedByRule(route, verdict.by) };

  // A tunnelled host is never injected, also when a call arrives as a plain request, or is intercepted for the sake of a deny rule.
  if (typeof verdict.by === 'object' && verdict.by.rule.action === 'tunnel') return permit(route, request, rule, []);

  if (route.tokenEndpoints.length > 0 && isTokenRequest(route.tokenEndpoints, request)) {
    const json = placeholderToken(route.tokenEndpoints, request);
    if (json || !request.body)
      return { ...permit(route, request, rule, []), tokenReply: json ? { json } : 'after body' };
  }

  const plan: AwsPlan = (route.signs ? planAws : planInjection)(request, credentials, route.watch);
  if (plan.kind === 'refuse') return { rule, refusal: plan.refusal };
  // A host that the operator allowed by name may well want the word: a local model server takes any key.
  if (plan.kind === 'unresolved' && (credentials.length > 0 || !namesHost(policy, request))) {
    const wrongScheme = !secure && route.endpoint.port === 80;
    return { rule, refusal: wrongScheme ? cleartextCredential(route) : credentialNotFound(route, plan.placeholder) };
  }
  if (!verdict.allowed) return { rule, refusal: blockedByDefault(route) };

  let edits = plan.kind === 'inject' ? plan.edits : [];
  if (!secure) {
    if (plan.signing || edits.some(({ offer }) => offer)) return { rule, refusal: cleartextCredential(route) };
    edits = [];
  }
  const mint = route.mints.find(
    ({ methods, path }) =>
      (!methods || request.methods.some((method) => methods.includes(method))) &&
      path.touches(request.paths) &&
      !namesPath(policy, request, path),
  );
  if (mint) return { rule, refusal: mintsCredential(route, mint) };

  const granted = permit(route, request, rule, edits);
  return route.signs ? { ...granted, signing: plan.signing, needsBody: plan.needsBody } : granted;
}

function permit(route: Route, request: AgentRequest, rule: string | undefined, edits: readonly Edit[]): Permit {
  const allowPrivate =
    route.credentials.some((credential) => credential.allowPrivate) || allowsPrivate(route.policy, request);
  return { rule, route, edits, allowPrivate, ca: trustedCa(route, edits) };
}

/** A secret goes only to a server that its own CA vouches for. Another secret's CA must not widen it. */
function trustedCa({ credentials }: Route, edits: readonly Edit[]): string | undefined {
  const [first] = edits;
  if (!first) return credentials.find(({ upstreamCa }) => upstreamCa)?.upstreamCa;
  const { upstreamCa } = first.credential;
  return edits.every(({ credential }) => credential.upstreamCa === upstreamCa) ? upstreamCa : undefined;
}
