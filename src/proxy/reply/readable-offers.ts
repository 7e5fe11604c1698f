import { type RawHeaders, withHeader, withoutHeaders } from '../../inject/request.ts';
import { BASE64_TYPE, MESSAGE_ACCEPT_ENCODING } from './grpc.ts';

/** What a scrubbed host is offered: gzip if the client takes it. It is the one coding that is cheap to hold open. */
function offerFor(acceptEncoding: string): string {
  return /(^|,)\s*(gzip|\*)\s*(,|$|;(?!\s*q=0(\.0*)?\s*(,|$)))/i.test(acceptEncoding) ? 'gzip' : 'identity';
}

/** A request's headers with nothing on offer that would hide the reply from the scrubber. */
export function withReadableOffers(headers: RawHeaders, noted: ReadonlyMap<string, string>): RawHeaders {
  let result = noted.has('upgrade') ? withoutHeaders(headers, ['sec-websocket-extensions']) : headers;
  const accepted = noted.get('accept-encoding');
  if (accepted !== undefined) result = withHeader(result, 'accept-encoding', offerFor(accepted));
  for (const name of MESSAGE_ACCEPT_ENCODING) {
    if (!noted.has(name)) continue;
    const inBase64 = BASE64_TYPE.test(noted.get('content-type') ?? '');
    result = withHeader(result, name, inBase64 ? 'identity' : offerFor(noted.get(name) as string));
  }
  return result;
}
