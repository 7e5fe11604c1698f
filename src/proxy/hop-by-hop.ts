import { listItems, type RawHeaders } from '../inject/request.ts';

const HOP_BY_HOP = new Set([
  'connection',
  'keep-alive',
  'proxy-connection',
  'proxy-authenticate',
  'proxy-authorization',
  'transfer-encoding',
  'upgrade',
  'http2-settings',
  'te',
  'expect',
]);

/** `Connection: content-length` must not strip the header that says where a message ends, or what it is. */
const NEVER_NOMINATED = new Set(['host', 'content-length', 'content-encoding', 'content-type', 'close', 'keep-alive']);

/** Headers that the proxy itself has to read. */
const NOTED = new Set([
  ...HOP_BY_HOP,
  'host',
  'content-length',
  'content-encoding',
  'content-type',
  'accept-encoding',
  'grpc-encoding',
  'grpc-accept-encoding',
  'connect-content-encoding',
  'connect-accept-encoding',
  'set-cookie',
  'trailer',
  'x-http-method-override',
  'x-http-method',
  'x-method-override',
]);

/** Most headers are none of these, and their first letter and length say so without a lookup. */
const sketchOf = (name: string): number => ((name.charCodeAt(0) & 31) << 5) | (name.length & 31);
const MAY_BE_NOTED = new Uint8Array(1024);
for (const name of NOTED) MAY_BE_NOTED[sketchOf(name)] = 1;

/** To CGI and its heirs, `X_HTTP_Method` is `X-HTTP-Method`. */
function spellingOf(sent: string): string {
  const name = sent.toLowerCase();
  return name[0] === 'x' ? name.replaceAll('_', '-') : name;
}

export interface SplitHeaders {
  /** Those meant for the far end, as they came. */
  readonly endToEnd: string[];
  /** By lower-case name, with repeats joined by commas. */
  readonly noted: ReadonlyMap<string, string>;
}

/** One pass over a message's headers. */
export function splitHeaders(headers: RawHeaders): SplitHeaders {
  const noted = new Map<string, string>();
  const endToEnd: string[] = [];
  for (let index = 0; index < headers.length; index += 2) {
    const sent = headers[index] as string;
    const value = headers[index + 1] as string;
    const name = MAY_BE_NOTED[sketchOf(sent)] ? spellingOf(sent) : undefined;
    if (name !== undefined && NOTED.has(name)) {
      const earlier = noted.get(name);
      noted.set(name, earlier === undefined ? value : `${earlier}, ${value}`);
      if (HOP_BY_HOP.has(name)) continue;
    }
    endToEnd.push(sent, value);
  }
  const connection = noted.get('connection');
  if (connection === undefined || connection === 'keep-alive') return { endToEnd, noted };
  const nominated = new Set(listItems(connection).filter((name) => !NEVER_NOMINATED.has(name)));
  return {
    endToEnd: endToEnd.filter((_, index) => !nominated.has((endToEnd[index & ~1] as string).toLowerCase())),
    noted,
  };
}
