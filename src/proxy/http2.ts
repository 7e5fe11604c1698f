import type { Http2Stream, OutgoingHttpHeaders } from 'node:http2';
import { codeOf, ignoreError } from '../errors.ts';
import type { RawHeaders } from '../inject/request.ts';
import type { Limits } from './limits.ts';

const KiB = 1024;

/** The same on both legs. */
export function sessionOptions(limits: Limits) {
  return {
    maxHeaderListPairs: 2048,
    maxSendHeaderBlockLength: 2 * limits.headerBytes,
    // In megabytes. Flow control is what bounds memory, and the default of 10 would refuse honest streams.
    maxSessionMemory: 1024,
    settings: { enablePush: false, initialWindowSize: 256 * KiB, maxHeaderListSize: limits.headerBytes },
  };
}

/** The default, 64 KiB for all streams together, caps a connection at one window per round trip. */
export const CONNECTION_WINDOW = 16 * KiB * KiB;

/** A closed stream lasts until a full collection, by its handle. Through its listeners, the whole request would too. */
export function dropListeners(stream: Http2Stream): void {
  stream.removeAllListeners().on('error', ignoreError);
}

export function withoutPseudoHeaders(fields: RawHeaders): string[] {
  let from = 0;
  while (fields[from]?.startsWith(':')) from += 2;
  return fields.slice(from);
}

/** Calls `send` with the headers as `node:http2` takes them. Repeats stay apart, unless it allows only one of that name. */
export function sendHeaders<Result>(
  pseudo: OutgoingHttpHeaders,
  fields: RawHeaders,
  send: (headers: OutgoingHttpHeaders) => Result,
): Result {
  const headers: OutgoingHttpHeaders = Object.assign(Object.create(null), pseudo);
  for (let index = 0; index < fields.length; index += 2) {
    const name = (fields[index] as string).toLowerCase();
    const value = fields[index + 1] as string;
    const earlier = headers[name];
    if (Array.isArray(earlier)) earlier.push(value);
    else headers[name] = earlier === undefined ? value : [earlier as string, value];
  }
  try {
    return send(headers);
  } catch (error) {
    if (codeOf(error) !== 'ERR_HTTP2_HEADER_SINGLE_VALUE') throw error;
    for (const [name, value] of Object.entries(headers)) {
      if (Array.isArray(value) && name !== 'set-cookie') headers[name] = value.join(', ');
    }
    return send(headers);
  }
}
