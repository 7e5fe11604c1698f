import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import * as z from 'zod';
import { headerPairs } from '../inject/request.ts';
import { isLoopbackName, parseEndpoint } from '../policy/hosts.ts';
import type { Dialer } from '../proxy/upstream/dialer.ts';
import { asUnused } from '../proxy/upstream/unused-socket.ts';
import { VERSION } from '../version.ts';

export interface FetchInit {
  readonly method?: string;
  readonly headers?: ConstructorParameters<typeof Headers>[0];
  readonly body?: string | URLSearchParams | null | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Shaped like `fetch`, but it follows no redirect and reads the reply whole. */
export type GuardedFetch = (url: string | URL, init?: FetchInit) => Promise<Response>;

export interface Terms {
  readonly allowPrivate: boolean;
  readonly upstreamCa?: string | undefined;
}

const TIMEOUT_MS = 20_000;
const MAX_REPLY_BYTES = 1024 * 1024;

function endpointOf(url: URL | null) {
  const secure = url?.protocol === 'https:';
  const endpoint = url && !url.username && !url.password ? parseEndpoint(url.host, secure ? 443 : 80) : undefined;
  return endpoint && (secure || (url?.protocol === 'http:' && isLoopbackName(endpoint.host)))
    ? { endpoint, secure }
    : undefined;
}

const HTTPS_UNLESS_LOOPBACK = 'must be an https:// URL, or http:// on loopback, with no user or password';

/** For a URL that Standin itself will call. */
export const ownUrlSchema = z
  .string()
  .max(2048)
  .refine((text) => endpointOf(URL.parse(text)), HTTPS_UNLESS_LOOPBACK);

/** Standin's own calls leave by the dialer that agents' calls do, under the same guard. */
export function guardedFetch(dialer: Dialer, { allowPrivate, upstreamCa }: Terms): GuardedFetch {
  return async (address, { method = 'GET', headers, body, signal: given } = {}) => {
    const url = new URL(address);
    const place = endpointOf(url);
    if (!place) throw new Error(`${url.origin} ${HTTPS_UNLESS_LOOPBACK}`);
    const cancel = new AbortController();
    const timeout = (): void => cancel.abort(new Error(`${url.host} did not answer in time`));
    const timer = setTimeout(timeout, TIMEOUT_MS);
    given?.addEventListener('abort', timeout);
    try {
      const socket = await dialer.dial({ agent: '', ...place, allowPrivate, ca: upstreamCa }, ['http/1.1'], cancel);
      const form = body instanceof URLSearchParams && { 'content-type': 'application/x-www-form-urlencoded' };
      const call = request({
        method,
        path: url.pathname + url.search,
        headers: {
          'user-agent': `standin/${VERSION}`,
          ...form,
          ...Object.fromEntries(new Headers(headers)),
          host: url.host,
        },
        createConnection: () => asUnused(socket),
        signal: cancel.signal,
      });
      call
        .on('error', () => {})
        .on('upgrade', () => {
          socket.destroy();
          cancel.abort(new Error(`${url.host} switched to another protocol`));
        });
      const [reply] = (await once(call.end(body?.toString()), 'response', { signal: cancel.signal })) as [
        IncomingMessage,
      ];
      const bytes = await readWhole(reply);
      return new Response(bytes.length > 0 ? bytes : null, {
        status: reply.statusCode,
        headers: headerPairs(reply.rawHeaders),
      });
    } catch (error) {
      throw cancel.signal.reason ?? error;
    } finally {
      clearTimeout(timer);
      cancel.abort();
    }
  };
}

async function readWhole(reply: IncomingMessage): Promise<Buffer<ArrayBuffer>> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of reply as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) throw new Error(`the reply is over ${MAX_REPLY_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
