import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { Refusal } from '../../errors.ts';
import type { RawHeaders } from '../../inject/request.ts';
import type { Endpoint } from '../../policy/hosts.ts';
import type { ByteString } from '../../redact/plaintext.ts';
import type { Flow } from '../exchange.ts';

export type Protocol = 'http/1.1' | 'h2';

/** How long an unused connection is kept. */
export const KEEP_ALIVE_MS = 30_000;

/** Where to connect, and on what terms. A connection is reused only on the same terms. */
export interface Destination {
  /** Who is asking. It is not part of the terms. */
  readonly agent: string;
  readonly endpoint: Endpoint;
  readonly secure: boolean;
  readonly allowPrivate: boolean;
  readonly ca: string | undefined;
}

/** A request with its secrets in. It is never logged. */
export interface Outbound {
  /** The one to use if the API speaks it. */
  readonly protocol: Protocol;
  readonly webSocket: boolean;
  readonly method: string;
  readonly target: ByteString;
  readonly headers: RawHeaders;
  readonly body: Buffer | Readable | undefined;
}

export interface Receiver {
  /** Nobody wants the reply any more. */
  readonly closed: boolean;
  /** How to steer the work from now on, and whether the request has begun to leave. */
  onFlow(flow: Flow, sent: boolean): void;
  onInterim(status: number, headers: RawHeaders): void;
  onHead(status: number, statusText: ByteString, headers: RawHeaders): void;
  /** False pauses the reply until the flow is resumed. */
  onData(chunk: Buffer): boolean;
  onEnd(trailers: RawHeaders): void;
  /** The connection is no longer HTTP. `head` is what has been read from it since. */
  onSwitch(status: number, headers: RawHeaders, socket: Socket, head: Buffer): void;
  onFail(refusal: Refusal): void;
}

export const NO_SHARED_PROTOCOL = new Refusal(
  502,
  'upstream_unreachable',
  'The API does not speak a version of HTTP that can carry this request.',
  'Nothing was sent. If it speaks another protocol over TLS, give it a tunnel rule.',
  false,
);

const SAFE_METHODS = new Set(['GET', 'HEAD', 'OPTIONS']);

/** Standin never sends a request twice. It tells the client to do so only where that can have no effect. */
export function upstreamBroke(method: string, cause: string): Refusal {
  const safe = SAFE_METHODS.has(method);
  const fix = safe ? 'Try again.' : 'The API may have acted on the request. Check before you send it again.';
  return new Refusal(502, 'upstream_broke', `The API's reply broke off or was not valid HTTP (${cause}).`, fix, safe);
}
