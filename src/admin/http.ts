import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { StandinError } from '../errors.ts';
import { readJsonBody } from './json-body.ts';
import { failure, UNKNOWN_OPERATION } from './perform.ts';
import { type Admin, whyNotAt } from './rights.ts';
import { type AdminParts, jsonReply, type Reply, type Route, type RouteGroup } from './route.ts';
import { dashboardRoutes } from './routes/dashboard.ts';
import { monitoringRoutes } from './routes/monitoring.ts';
import { onecliRoutes } from './routes/onecli.ts';
import { operationRoutes } from './routes/operations.ts';

const GROUPS: readonly RouteGroup[] = [operationRoutes, monitoringRoutes, onecliRoutes, dashboardRoutes];

const MAX_BODY_BYTES = 8 * 1024 * 1024;
const MAX_STRANGER_BODY_BYTES = 16 * 1024;
const MAX_STRANGERS = 64;

const UNAUTHORIZED = new StandinError(
  401,
  'unauthorized',
  'The request has no valid admin token.',
  'Get one with `standin admin token`, and send it as a Bearer token.',
);

/** The admin port. A path that no route takes needs a token too, so a stranger learns nothing of what is there. */
export function createAdminServer(parts: AdminParts, groups = GROUPS): Server {
  const { core, log, serving } = parts;
  const mounted = groups.map((group) => group(parts));
  const routes = mounted.flatMap((group) => group.routes);
  const anyAdmin = (request: IncomingMessage): Admin | undefined =>
    mounted.reduce<Admin | undefined>((admin, group) => admin ?? group.identifyAdmin?.(request), undefined);
  /** Connections that have shown no token, oldest first. They must not be able to crowd the operator out. */
  const strangers = new Set<IncomingMessage['socket']>();

  const dispatch = async (request: IncomingMessage, path: string): Promise<Reply> => {
    const route = routes.find((candidate) => takes(candidate, request.method, path));
    const access = route?.access;
    const admin = access ? undefined : anyAdmin(request);
    const actor = access === 'anyone' ? 'anyone' : access ? access(request) : admin?.actor;
    if (actor === undefined) throw UNAUTHORIZED;
    if (access !== 'anyone') strangers.delete(request.socket);
    if (!route) throw UNKNOWN_OPERATION;
    // This replica may not have heard that the token was revoked. Metrics are needed most when it cannot ask.
    if (core.shared && admin && admin.actor !== 'local' && path !== '/metrics') {
      await core.vault.catchUp();
      if (!anyAdmin(request)) throw UNAUTHORIZED;
    }
    const refusal = admin && whyNotAt(admin, route);
    if (refusal) throw refusal;
    return route.handle({
      core,
      serving,
      actor,
      admin,
      request,
      rest: path.slice(route.path.replace(/\*$/, '').length),
      query: new URLSearchParams(request.url?.slice(path.length)),
      async json() {
        const body = await readJsonBody(request, access === 'anyone' ? MAX_STRANGER_BODY_BYTES : MAX_BODY_BYTES);
        // A body that is sent slowly could outlast its token or session.
        if (admin && !anyAdmin(request)) throw UNAUTHORIZED;
        return body;
      },
    });
  };

  const refuse = async (request: IncomingMessage, path: string, error: unknown): Promise<Reply> => {
    if (error instanceof StandinError && error.status === 401) {
      const entry = { kind: 'admin', source: request.socket.remoteAddress, method: request.method, path } as const;
      await new Promise((written) => core.audit.refuse(entry, error, written));
    }
    return jsonReply(failure(error, core));
  };

  const timeouts = { headersTimeout: 10_000, requestTimeout: 60_000, connectionsCheckingInterval: 1000 };
  return createServer(timeouts, async (request, response) => {
    const path = request.url?.split('?')[0] ?? '';
    const reply = await dispatch(request, path).catch((error: unknown) => refuse(request, path, error));
    const { status, body } = reply;
    if (status >= 500 && !reply.expected) log.error({ path, status, reply: String(body) }, 'admin call');
    else log.debug({ path, status }, 'admin call');
    send(response, reply);
  }).on('connection', (socket) => {
    strangers.add(socket.once('close', () => strangers.delete(socket)));
    const [oldest] = strangers;
    if (oldest && strangers.size > MAX_STRANGERS) strangers.delete(oldest.destroy());
  });
}

function takes(route: Route, method: string | undefined, path: string): boolean {
  if (route.method !== (method === 'HEAD' ? 'GET' : method)) return false;
  return route.path.endsWith('*') ? path.startsWith(route.path.slice(0, -1)) : path === route.path;
}

function send(response: ServerResponse, { status, type, body, headers }: Reply): void {
  const always = { 'Content-Type': type, 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff' };
  if (status === 401) response.setHeader('WWW-Authenticate', 'Bearer');
  response.writeHead(status, { ...always, ...headers }).end(body);
}
