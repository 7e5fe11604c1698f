import type { Mint } from '../catalog/catalog.ts';
import type { Refusal } from '../errors.ts';
import { type AwsPlan, planAws, type Signing } from '../inject/aws/plan.ts';
import { type Edit, planInjection } from '../inject/plan.ts';
import type { Action, CompiledRule } from '../policy/compiled-rule.ts';
import {
  allowsPrivate,
  type Conditions,
  decide,
  methodRule,
  namesHost,
  namesPath,
  type Verdict,
} from '../policy/decide.ts';
import { mayOverride } from '../policy/form-override.ts';
import { Illegible, readMessages } from '../policy/mcp.ts';
import type { ByteString } from '../redact/plaintext.ts';
import { bodyFormat } from './buffer-body.ts';
import { unjudgeable, unseenMessages } from './condition-refusals.ts';
import { NO_SUCH_PAGE } from './directory.ts';
import type { CheckedRequest } from './read-call.ts';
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
  readonly conditions: Conditions | undefined;
  /** The request must not name another method in its body, because of this rule. */
  readonly methodRule: CompiledRule | undefined;
  /** Standin's own answer, in JSON. The request goes nowhere. */
  readonly reply?: string | undefined;
  readonly signing?: Signing | undefined;
  /** The request may go only once it has been judged again with its body, which is to be searched or only signed. */
  readonly needsBody?: 'fields' | 'bytes' | undefined;
}

export type Judgement = Permit | { readonly refusal: Refusal; readonly rule: string | undefined };

const ANSWERED: Verdict = { allowed: true, by: 'default' };

/** Whether a request may go, and with which secrets. Pure: the same route and request always get the same answer. */
export function judge(route: Route, request: CheckedRequest): Judgement {
  const { policy, directory } = route;
  if (request.methods[0] === 'CONNECT') {
    const by = policy.tunnel;
    if (!by) return { rule: undefined, refusal: tunnelWithdrawn(route) };
    return permit(route, request, { allowed: true, by, conditions: by.limit && { limited: [by] } }, []);
  }
  if (directory !== undefined) {
    if (request.methods[0] !== 'GET' || request.path !== '/services') return { rule: undefined, refusal: NO_SUCH_PAGE };
    return { ...permit(route, request, ANSWERED, []), reply: directory };
  }
  const verdict = decide(policy, request);
  if (!verdict.allowed && verdict.by !== 'default')
    return { rule: ruleOf(verdict), refusal: blockedByRule(route, verdict.by) };
  const watching = verdict.conditions?.unread ?? verdict.conditions?.held;
  if (watching && request.webSocket) return { rule: watching.name, refusal: unseenMessages(watching) };

  // A tunnelled host is never injected, also when a call arrives as a plain request, or is intercepted for the sake of a rule above.
  if (typeof verdict.by === 'object' && verdict.by.rule.action === 'tunnel') return permit(route, request, verdict, []);

  const forToken = route.tokenEndpoints.length > 0 && isTokenRequest(route.tokenEndpoints, request);
  if (forToken) {
    const reply = placeholderToken(route.tokenEndpoints, request);
    if (reply) return { ...permit(route, request, verdict, []), reply, conditions: undefined };
    if (!request.body) return { ...permit(route, request, verdict, []), needsBody: 'fields' };
  }
  if (verdict.conditions?.unread) return permit(route, request, verdict, []);
  const judgement = judgeSecrets(route, request, verdict);
  // Another client's exchange goes without our token, which the issuer might trade for one that the agent can read.
  return forToken && !judgement.refusal ? permit(route, request, verdict, []) : judgement;
}

function judgeSecrets(route: Route, request: CheckedRequest, verdict: Verdict): Judgement {
  const { policy, credentials, watch } = route;
  const { secure } = request;
  const rule = ruleOf(verdict);
  const plan: AwsPlan = (route.signs ? planAws : planInjection)(request, credentials, watch);
  if (plan.kind === 'refuse') return { rule, refusal: plan.refusal };
  // A host that the operator allowed by name may well want the word: a local model server takes any key.
  if (plan.kind === 'unresolved' && (credentials.length > 0 || !namesHost(policy, request, verdict))) {
    const wrongScheme = !secure && route.endpoint.port === 80;
    return { rule, refusal: wrongScheme ? cleartextCredential(route) : credentialNotFound(route, plan.placeholder) };
  }
  if (!verdict.allowed) return { rule, refusal: blockedByDefault(route) };

  let edits = plan.kind === 'inject' ? plan.edits : [];
  if (!secure) {
    if (plan.signing || edits.some(({ offer }) => offer)) return { rule, refusal: cleartextCredential(route) };
    edits = [];
  }
  const mint = unnamedMint(route, request, verdict);
  if (mint) return { rule, refusal: mintsCredential(route, mint) };

  const granted = permit(route, request, verdict, edits);
  const mayHoldSlot = watch.bodyFields.size > 0 && !request.body && !request.webSocket && bodyFormat(request);
  if (mayHoldSlot) return { ...granted, needsBody: 'fields' };
  return route.signs ? { ...granted, signing: plan.signing, needsBody: plan.needsBody ? 'bytes' : undefined } : granted;
}

/** The call that issues a credential which this request could be, unless a rule names it. */
export function unnamedMint({ mints, policy }: Route, action: Action, verdict: Verdict): Mint | undefined {
  return mints.find(
    ({ methods, path }) =>
      (!methods || action.methods.some((method) => methods.includes(method))) &&
      path.touches(action.paths) &&
      !namesPath(policy, action, verdict, path),
  );
}

export function withMessages(request: CheckedRequest, body: ByteString, rule: CompiledRule): CheckedRequest | Refusal {
  const messages = readMessages(request.methods, request.noted, body);
  return messages instanceof Illegible ? unjudgeable(rule, messages.message) : { ...request, messages };
}

export const toolsIn = ({ messages = [] }: Action): string[] =>
  messages.flatMap((message) => (message.kind === 'call' ? message.tool : []));

export const secretsIn = ({ edits }: Permit): string[] => [...new Set(edits.map(({ credential }) => credential.name))];

export const ruleOf = ({ allowed, by, conditions }: Verdict): string | undefined =>
  (allowed ? conditions?.held?.name : undefined) ?? (typeof by === 'object' ? by.name : undefined);

export const mayBePrivate = ({ credentials, policy }: Route, action: Action, verdict: Verdict): boolean =>
  credentials.some(({ allowPrivate }) => allowPrivate) || allowsPrivate(policy, action, verdict);

function permit(route: Route, request: CheckedRequest, verdict: Verdict, edits: readonly Edit[]): Permit {
  const { policy } = route;
  const allowPrivate = mayBePrivate(route, request, verdict);
  const overridable =
    policy.anyMethods && request.methods[0] === 'POST' && mayOverride(request.noted.get('content-type'));
  return {
    rule: ruleOf(verdict),
    route,
    edits,
    allowPrivate,
    ca: trustedCa(route, edits),
    conditions: verdict.conditions,
    methodRule: overridable ? methodRule(policy, request, verdict) : undefined,
  };
}

/** A secret goes only to a server that its own CA vouches for. Another secret's CA must not widen it. */
function trustedCa({ credentials }: Route, edits: readonly Edit[]): string | undefined {
  const [first] = edits;
  if (!first) return credentials.find(({ upstreamCa }) => upstreamCa)?.upstreamCa;
  const { upstreamCa } = first.credential;
  return edits.every(({ credential }) => credential.upstreamCa === upstreamCa) ? upstreamCa : undefined;
}
