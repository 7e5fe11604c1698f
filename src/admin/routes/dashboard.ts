import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import { StandinError } from '../../errors.ts';
import { digestOf } from '../../vault/tokens.ts';
import { bearerDigest, holderOf } from '../bearer.ts';
import { dashboardAsset, dashboardPage, PAGE_HEADERS } from '../dashboard-files.ts';
import { openApiDocument } from '../openapi.ts';
import { requireOwnOrigin } from '../own-origin.ts';
import type { Admin } from '../rights.ts';
import { type AdminParts, jsonReply, type Reply, type Route, type RouteGroup, type Visit } from '../route.ts';
import { addPass, findPass, livePasses, type Pass, storePasses } from '../sessions.ts';

/**
 * The page keeps this in its origin's storage and sends the token as a Bearer token. A cookie would also go to every
 * other port of the host, where an agent may be listening.
 */
export interface Session {
  readonly token: string;
  readonly actor: string;
  readonly readOnly: boolean;
  readonly expiresAt: string;
}

const NOT_VALID = new StandinError(
  401,
  'sign_in_refused',
  'That link or token is not valid. A link works once, for five minutes.',
  'Get a new link with: standin dashboard',
);

const signInSchema = z.strictObject({ token: z.string().trim() });

const actorOf = ({ id }: Pass, parent: Admin): string => `dashboard ${id} (${parent.actor})`;

function sessionOf(parts: AdminParts, request: IncomingMessage): Admin | undefined {
  const pass = findPass(parts.core.vault.state, 'session', bearerDigest(request));
  const parent = pass && holderOf(parts, pass.parent);
  if (!parent) return undefined;
  requireOwnOrigin(request, parts);
  return { actor: actorOf(pass, parent), digest: pass.digest, readOnly: parent.readOnly, inBrowser: true };
}

/** Trades a link's code, which is spent by it, or an admin token for a session. */
async function signIn(parts: AdminParts, { core, json }: Visit): Promise<Reply> {
  const digest = digestOf(signInSchema.safeParse(await json()).data?.token ?? '');
  const link = findPass(core.vault.state, 'link', digest);
  const parent = holderOf(parts, link?.parent ?? digest);
  if (!parent) throw NOT_VALID;
  const { token, pass, expiresAt } = await core.change(parent.actor, 'dashboard.sign-in', (state) => {
    // Of two who bring the same link at once, the second finds it gone.
    if (link && !findPass(state, 'link', digest)) throw NOT_VALID;
    const others = livePasses(state).filter((own) => own.digest !== digest);
    return addPass(others, 'session', parent.digest);
  });
  const session: Session = { token, actor: actorOf(pass, parent), readOnly: parent.readOnly, expiresAt };
  return jsonReply({ status: 200, json: JSON.stringify(session) });
}

async function signOut({ core, actor, request }: Visit): Promise<Reply> {
  await core.change(actor, 'dashboard.sign-out', (state) => ({
    target: actor,
    changes: storePasses(livePasses(state).filter(({ digest }) => digest !== bearerDigest(request))),
  }));
  return jsonReply({ status: 200, json: '{}' });
}

/** The page finishes the sign-in with its session, so the issuer's redirect alone changes nothing. */
const backToPage = ({ query }: Visit): Reply => ({
  status: 303,
  type: 'text/plain',
  body: '',
  headers: { ...PAGE_HEADERS, Location: `../#/oauth?${query}` },
});

const openApi = (): Reply => jsonReply({ status: 200, json: JSON.stringify(openApiDocument()) });

export const dashboardRoutes: RouteGroup = (parts) => {
  const open = (method: Route['method'], path: string, handle: Route['handle']): Route => ({
    method,
    path,
    access: 'anyone',
    handle(visit) {
      requireOwnOrigin(visit.request, parts);
      return handle(visit);
    },
  });
  return {
    identifyAdmin: (request) => sessionOf(parts, request),
    routes: [
      open('GET', '/', dashboardPage),
      open('GET', '/assets/*', ({ rest }) => dashboardAsset(rest)),
      open('GET', '/oauth/callback', backToPage),
      open('POST', '/dashboard/sign-in', (visit) => signIn(parts, visit)),
      { method: 'GET', path: '/openapi.json', handle: openApi },
      {
        method: 'POST',
        path: '/dashboard/sign-out',
        access: (request) => sessionOf(parts, request)?.actor,
        handle: signOut,
      },
    ],
  };
};
