import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Problem, Refusal } from '../errors.ts';
import type { RawHeaders } from '../inject/request.ts';
import type { Endpoint } from '../policy/hosts.ts';
import type { ByteString } from '../redact/plaintext.ts';

/** What a CONNECT established. Its token is only remembered here; it is checked on every request. */
export interface Tunnel {
  readonly tokenDigest: string;
  /** Whose token it was then, for the record of a refusal after it is revoked. */
  readonly agent: string;
  readonly endpoint: Endpoint;
  readonly secure: boolean;
  /** Whether the TLS server name, if there was one, is the endpoint's. */
  readonly nameAgrees: boolean;
}

export interface CallWatcher {
  /** The client has read what was written. */
  onDrain(): void;
  /** The client is no longer there, for this reason. */
  onGone(reason: string): void;
  /** An admin change was made. */
  onChange(): void;
  refuse(problem: Problem): void;
}

/** One request from an agent and the way to answer it, whatever protocol it came by. */
export interface Call {
  readonly source: string;
  readonly tunnel: Tunnel | undefined;
  readonly version: string;
  /** What the client wants its connection turned into. */
  readonly upgrade: 'websocket' | 'tunnel' | undefined;
  readonly method: string;
  readonly target: ByteString;
  readonly headers: RawHeaders;
  watcher: CallWatcher | undefined;

  /** Counts the connection as this agent's. Gives the reason if it has too many. */
  claim(agent: string): Refusal | undefined;
  /** Asked once, when the request is allowed. A client that waits for `100 Continue` gets it now. */
  body(): Buffer | Readable | undefined;

  inform(status: number, headers: RawHeaders): void;
  head(status: number, statusText: ByteString, headers: RawHeaders): void;
  /** False asks the writer to wait for `onDrain`. */
  write(chunk: Buffer): boolean;
  end(chunk: Buffer, trailers: RawHeaders): void;
  /** Breaks the reply off in a way that the client cannot take for its end. */
  abort(): void;
  /** Grants the upgrade, and hands the connection over. */
  switchProtocols(status: number, headers: RawHeaders): Socket;
}
