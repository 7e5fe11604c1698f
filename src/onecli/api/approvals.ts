import * as z from 'zod';
import { urlOf } from '../../addresses.ts';
import { dashboardUrlOf } from '../../admin/own-origin.ts';
import type { Approval } from '../../approvals/approval.ts';
import { StandinError, toProblem } from '../../errors.ts';
import type { Agent } from '../../vault/model.ts';
import { isServed } from '../agents.ts';
import { type Asked, type Endpoints, type Outcome, ok, SUCCESS } from './endpoint.ts';

/** The SDK gives a poll up after 35 s. */
const HOLD_MS = 30_000;

function requestRow(approval: Approval, agent: Agent) {
  const { id, method, url, host, path, headers, bodyPreview, bodyTruncated, createdAt, expiresAt } = approval;
  // NanoClaw shows its approver these and nothing else.
  const details = {
    URL: url,
    Rule: approval.rule,
    Secrets: approval.secrets.join(', '),
    Tools: approval.tools.join(', '),
    [bodyTruncated ? `Start of the body of ${approval.bodyBytes} bytes` : 'Body']: bodyPreview,
  };
  return {
    id,
    projectId: 'standin',
    method,
    url,
    host,
    path,
    headers,
    bodyPreview: bodyPreview || null,
    summary: {
      action: `${method} ${host}`,
      details: Object.entries(details).flatMap(([label, value]) => (value ? { label, value } : [])),
    },
    agent: { id: agent.name, name: agent.title, externalId: agent.name },
    createdAt,
    expiresAt,
  };
}

/** Other agents' requests are waited out: they are not NanoClaw's to see, and it would poll for them without pause. */
async function pending({ visit, call, state }: Asked) {
  const deadline = Date.now() + HOLD_MS;
  const exclude = visit.query.get('exclude')?.split(',').filter(Boolean) ?? [];
  while (Date.now() < deadline && !visit.request.socket.destroyed) {
    const { approvals } = await call('approval.list', {
      exclude,
      waitSeconds: Math.max(0, deadline - Date.now()) / 1000,
    });
    const requests = approvals.flatMap((approval) => {
      const agent = state().agent.get(approval.agent);
      return isServed(agent) ? requestRow(approval, agent) : [];
    });
    if (requests.length > 0) return requests;
    exclude.push(...approvals.map(({ id }) => id));
  }
  return [];
}

const NOT_FOUND = new StandinError(404, 'approval_not_found', 'There is no approval with that id.', 'Poll again.');

async function decide({ body, call, state, id }: Asked): Promise<Outcome> {
  const { decision } = await body(z.object({ decision: z.unknown().optional() }));
  if (decision !== 'approve' && decision !== 'deny')
    throw new StandinError(422, 'invalid_input', 'That is not a decision.', 'Send "approve" or "deny".');
  const { agent } = await call('approval.show', { id });
  if (!isServed(state().agent.get(agent))) throw NOT_FOUND;
  await call(`approval.${decision}`, { id });
  return SUCCESS;
}

/** In OneCLI this route is the gateway's, whose `error` is the code, and which forgets what has been decided. */
function undecided(error: unknown): Outcome {
  const problem = toProblem(error);
  const { status, code } = problem.code === 'approval_decided' ? NOT_FOUND : problem;
  return { status, json: { error: code, code, message: problem.message, fix: problem.fix } };
}

export const APPROVAL_ENDPOINTS: Endpoints = {
  /** The SDK sends its key there, so it is an address of this port's, whatever a header says. */
  'GET /gateway-url': ({ visit: { request }, state }) => {
    const front = dashboardUrlOf(state());
    if (front && new URL(front).host === request.headers.host) return ok({ url: front });
    const { localAddress = '', localPort = 0 } = request.socket;
    return ok({ url: urlOf({ host: localAddress.replace(/^::ffff:/, ''), port: localPort }) });
  },

  'GET /approvals/pending': async (asked) =>
    ok({ requests: await pending(asked), timeoutSeconds: asked.visit.serving?.limits.approvalSeconds }),

  'POST /approvals/:/decision': (asked) => decide(asked).catch(undecided),
};
