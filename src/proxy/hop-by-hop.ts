import { isHeader, listItems, type RawHeaders } from '../inject/request.ts';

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

/** Most headers are none of these, and their length and outer letters say so without hashing the name. */
const sketchOf = (name: string): number =>
  ((name.charCodeAt(0) & 31) << 10) | ((name.charCodeAt(name.length - 1) & 31) << 5) | (name.length & 31);

const NOTED_BY_SKETCH = new Map<number, { readonly name: string; readonly isHopByHop: boolean }[]>();
for (const name of NOTED) {
  const alike = NOTED_BY_SKETCH.get(sketchOf(name)) ?? [];
  NOTED_BY_SKETCH.set(sketchOf(name), [...alike, { name, isHopByHop: HOP_BY_HOP.has(name) }]);
}

/** To CGI and its heirs, `X_HTTP_Method` is `X-HTTP-Method`. */
const spells = (sent: string, name: string): boolean =>
  isHeader(name[0] === 'x' ? sent.replaceAll('_', '-') : sent, name);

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
    const known = NOTED_BY_SKETCH.get(sketchOf(sent))?.find(({ name }) => spells(sent, name));
    if (known) {
      const earlier = noted.get(known.name);
      noted.set(known.name, earlier === undefined ? value : `${earlier}, ${value}`);
      if (known.isHopByHop) continue;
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
