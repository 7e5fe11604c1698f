import { Refusal } from '../../errors.ts';
import { climbs } from '../../policy/path-readings.ts';
import { type Candidate, type Credential, candidateFor } from '../credential.ts';
import type { Watchlist } from '../offers.ts';
import { parsePlaceholder } from '../placeholders.ts';
import {
  AMBIGUOUS_PATH,
  choose,
  type Edit,
  echoesRequest,
  isMeant,
  NO_TRACE,
  type Plan,
  planInjection,
  refuse,
} from '../plan.ts';
import { type AgentRequest, headerValues, isHeader } from '../request.ts';
import type { Slot } from '../slots.ts';
import { isS3, type Parameter, parametersOf } from './canonical.ts';
import { type Claim, cannotSign, EVENT_STREAM, readClaim, type Terms } from './claim.ts';
import { bodyMayName, hidesName, issuingActions } from './issuing.ts';
import type { AwsKey, Signer } from './key.ts';

/** A request that is to be signed, once nothing else in it will change. */
export interface Signing extends Terms {
  readonly key: AwsKey;
}

export type AwsPlan = Plan & {
  readonly signing?: Signing | undefined;
  /** The plan holds only once it has been made again with the body. */
  readonly needsBody?: boolean;
};

/** For the record of the call. Nothing is swapped there. */
const IN_HEADER: Slot = { type: 'header', name: 'Authorization', format: '{value}' };
const IN_QUERY: Slot = { type: 'query', key: 'X-Amz-Signature' };

/** The placeholder rules on a host where some of the agent's secrets are AWS keys. No value is read here. */
export function planAws(request: AgentRequest, credentials: readonly Credential[], watch: Watchlist): AwsPlan {
  if (request.body?.format === 'message') return planInjection(request, credentials, watch);
  const parameters = parametersOf(request.query);
  const claim = readClaim(request, parameters);
  if (claim instanceof Refusal) return refuse(claim);
  const candidates = credentials.filter(({ signer }) => signer).map((own) => candidateFor(own, request.paths));
  const chosen = claim && chooseKey(claim, candidates);
  if (chosen && 'kind' in chosen) return chosen;

  // Other secrets may have a place beside the signature, as an API key has at API Gateway.
  const plan = planInjection(claim ? withBlankAuthorization(request) : request, credentials, watch);
  if (plan.kind !== 'inject') return plan;
  const edits = claim ? plan.edits.filter(({ offer }) => offer) : plan.edits;
  const terms = claim?.terms instanceof Refusal ? undefined : claim?.terms;
  const issuing = refuseIssuing(request, parameters, terms, chosen ? [chosen] : candidates);
  if (issuing) return refuse(issuing);
  const needsName = !request.body && bodyMayName(request, terms?.service);
  if (!chosen) return { kind: 'inject', edits, needsBody: needsName };

  if (!terms) return refuse(claim.terms as Refusal);
  const unfit = refuseUnfit(request, terms, chosen);
  if (unfit) return refuse(unfit);
  const { credential } = chosen;
  const edit: Edit = { credential, slot: claim.presigned ? IN_QUERY : IN_HEADER, offer: undefined };
  return {
    kind: 'inject',
    edits: [edit, ...edits],
    signing: { ...terms, key: (credential.signer as Signer).key },
    needsBody: needsName || (!request.body && terms.payload === undefined),
  };
}

/** Absent if somebody's own signature is to pass. */
function chooseKey(claim: Claim, candidates: readonly Candidate[]): Candidate | Plan | undefined {
  const placeholder = parsePlaceholder(claim.keyId);
  if (placeholder) {
    const meant = candidates.filter((candidate) => isMeant(candidate, placeholder));
    const chosen = choose(meant, () => true);
    if (!chosen) return { kind: 'unresolved', placeholder };
    const hasOwnToken = claim.sessionTokens.some((token) => token !== '' && !parsePlaceholder(token));
    return hasOwnToken && chosen.foreign !== 'replace' ? refuse(FOREIGN_TOKEN) : chosen;
  }
  const inScope = candidates.filter(({ scope }) => scope !== 'outside');
  const chosen = choose(inScope.length > 0 ? inScope : candidates, () => true) as Candidate;
  if (chosen.foreign === 'pass') return undefined;
  return chosen.foreign === 'replace' && chosen.scope !== 'outside' ? chosen : refuse(foreignKey(chosen.credential));
}

/** Every header keeps its position, by which edits are made. */
function withBlankAuthorization(request: AgentRequest): AgentRequest {
  const headers = request.headers.map((item, at, all) =>
    at % 2 === 1 && isHeader(all[at - 1] as string, 'authorization') ? '' : item,
  );
  return { ...request, headers };
}

function refuseIssuing(
  request: AgentRequest,
  parameters: readonly Parameter[],
  terms: Terms | undefined,
  candidates: readonly Candidate[],
): Refusal | undefined {
  const actions = issuingActions(request, parameters, terms?.service);
  // Chunk framing could split the name in two.
  const framed = terms?.payload?.startsWith('STREAMING-') && bodyMayName(request, terms.service);
  if (!actions || framed || hidesName(request, terms?.service))
    return cannotSign('it is unclear which call it makes', 'Name one Action, in a plain UTF-8 form or in the query.');
  const allowed = candidates.flatMap(({ credential }) => credential.signer?.allowActions ?? []);
  const action = actions.find((name) => !allowed.some((own) => own.toLowerCase() === name.toLowerCase()));
  if (action === undefined) return undefined;
  const flags = [...new Set([...allowed, action])].map((name) => `--allow-action ${name}`).join(' ');
  return new Refusal(
    403,
    'mints_credential',
    `${action} would issue the agent a credential of its own, outside the vault.`,
    `standin secret update ${candidates[0]?.credential.name} ${flags}`,
  );
}

function refuseUnfit(request: AgentRequest, terms: Terms, { scope, credential }: Candidate): Refusal | undefined {
  if (echoesRequest(request)) return NO_TRACE;
  // `a/../b` is a key like any other to S3, and a secret for every path has no scope to climb out of.
  const mayClimb = isS3(terms.service) && credential.paths.length === 0;
  if (scope !== 'inside' || (!mayClimb && climbs(request.paths))) return AMBIGUOUS_PATH;
  const isEventStream = /vnd\.amazon\.eventstream/i.test(headerValues(request.headers, 'content-type').join());
  return isEventStream && !isS3(terms.service) ? EVENT_STREAM : undefined;
}

const foreignKey = ({ name }: Credential): Refusal =>
  new Refusal(
    403,
    'foreign_credential',
    `The request is signed with an access key of its own, on a host that secret "${name}" is bound to.`,
    `Sign with the access key id "placeholder". For URLs that others presigned, ask the operator to run: standin secret update ${name} --foreign pass`,
  );

const FOREIGN_TOKEN = new Refusal(
  403,
  'foreign_credential',
  'The request carries a session token of its own beside the placeholder key.',
  'Unset AWS_SESSION_TOKEN.',
);
