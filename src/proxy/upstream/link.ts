import type { Readable } from 'node:stream';
import { Refusal } from '../../errors.ts';
import type { RawHeaders } from '../../inject/request.ts';
import type { Endpoint } from '../../policy/hosts.ts';
import type { ByteString } from '../../redact/plaintext.ts';
import type { Flow } from '../exchange.ts';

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
  readonly method: string;
  readonly target: ByteString;
  readonly headers: RawHeaders;
  readonly body: Buffer | Readable | undefined;
}

export interface Receiver {
  /** How to steer the work from now on, and whether the request has begun to leave. */
  onFlow(flow: Flow, sent: boolean): void;
  onInterim(status: number, headers: RawHeaders): void;
  onHead(status: number, statusText: ByteString, headers: RawHeaders): void;
  /** False pauses the reply until the flow is resumed. */
  onData(chunk: Buffer): boolean;
  onEnd(trailers: RawHeaders): void;
  onFail(refusal: Refusal): void;
}

const SAFE_METHODS = new Set(['GET', 'HEAD', 'OPTIONS']);

/** Standin never sends a request twice. It tells the client to do so only where that can have no effect. */
export function upstreamBroke(method: string, cause: string): Refusal {
  const safe = SAFE_METHODS.has(method);
  const fix = safe ? 'Try again.' : 'The API may have acted on the request. Check before you send it again.';
  return new Refusal(502, 'upstream_broke', `The API's reply broke off or was not valid HTTP (${cause}).`, fix, safe);
}
