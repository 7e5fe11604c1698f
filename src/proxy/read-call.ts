import type { Refusal } from '../errors.ts';
import { formFields } from '../inject/fields.ts';
import { AMBIGUOUS_PATH } from '../inject/plan.ts';
import { type AgentRequest, listItems, type RawHeaders, withoutHeaders } from '../inject/request.ts';
import { type Endpoint, formatHost, parseEndpoint } from '../policy/hosts.ts';
import { readingsOf } from '../policy/path-readings.ts';
import type { Matcher } from '../redact/matcher.ts';
import type { ByteString } from '../redact/plaintext.ts';
import { Scrubber } from '../redact/scrubber.ts';
import type { Call } from './call.ts';
import { splitHeaders } from './hop-by-hop.ts';
import { hostMismatch, malformed, REQUEST_TRAILERS } from './refusals.ts';

/** A request line taken apart. The endpoint is absent if neither the line nor a tunnel gives a valid one. */
export interface Target {
  readonly endpoint: Endpoint | undefined;
  readonly secure: boolean;
  readonly path: ByteString;
  readonly query: ByteString | undefined;
}

/** A call that is well formed, and whose every mention of its host agrees. */
export interface CheckedRequest extends AgentRequest {
  readonly endpoint: Endpoint;
  readonly secure: boolean;
  readonly webSocket: boolean;
  readonly noted: ReadonlyMap<string, string>;
}

const ABSOLUTE_FORM = /^http(s?):\/\/([^/?#]*)(.*)$/is;
const METHOD_OVERRIDES = ['x-http-method-override', 'x-http-method', 'x-method-override'];
/** PHP reads a dot in a name as an underscore. */
const METHOD_PARAMETERS = new Set(['_method', '.method']);

/** All that is read of a call before it is judged. */
export type CallHead = Pick<Call, 'tunnel' | 'version' | 'upgrade' | 'method' | 'target'>;

export function parseTarget({ target, tunnel, upgrade }: CallHead): Target {
  if (upgrade === 'tunnel') return { endpoint: parseEndpoint(target), secure: false, path: '', query: undefined };
  let { endpoint, secure = false } = tunnel ?? {};
  let rest = target;
  const absolute = target.startsWith('/') ? null : ABSOLUTE_FORM.exec(target);
  if (absolute) {
    const [, tls, authority = '', pathAndQuery = ''] = absolute;
    secure = tls !== '';
    endpoint = parseEndpoint(authority, secure ? 443 : 80);
    rest = pathAndQuery.startsWith('/') ? pathAndQuery : `/${pathAndQuery}`;
  }
  const mark = rest.indexOf('?');
  return {
    endpoint,
    secure,
    path: mark < 0 ? rest : rest.slice(0, mark),
    query: mark < 0 ? undefined : rest.slice(mark + 1),
  };
}

export interface Leak {
  readonly owners: string[];
  readonly target: Target;
  readonly headers: RawHeaders;
}

/** An agent should hold no vaulted value. If it sends one, the value goes no further, and the record says so. */
export function findLeak(known: Matcher, target: Target, headers: RawHeaders): Leak | undefined {
  const host = target.endpoint?.host ?? '';
  const line = `${target.path}?${target.query ?? ''}`;
  if (!known.isInAny([host, line]) && !known.isInAny(headers)) return undefined;
  const scrubber = new Scrubber(known);
  // A host name that holds a key would carry it out in a DNS query.
  const endpoint = scrubber.field(host) === host ? target.endpoint : undefined;
  const whole = scrubber.field(line);
  const query = target.query === undefined ? undefined : whole.slice(target.path.length + 1);
  const blanked = { ...target, endpoint, path: whole.slice(0, target.path.length), query };
  // The agent's own token belongs in Proxy-Authorization, which is not forwarded.
  const blankedHeaders = withoutHeaders(headers, ['proxy-authorization']).map((field) => scrubber.field(field));
  return scrubber.echoed && { owners: [...scrubber.echoed], target: blanked, headers: blankedHeaders };
}

export function checkRequest(call: CallHead, target: Target, rawHeaders: RawHeaders): CheckedRequest | Refusal {
  const { endpoint, secure, path, query } = target;
  if (!endpoint)
    return malformed('the request line needs a full http or https URL with a valid host, or a CONNECT before it');
  if (call.upgrade === 'tunnel') {
    return {
      endpoint,
      secure,
      webSocket: false,
      noted: new Map(),
      methods: ['CONNECT'],
      paths: ['/'],
      path,
      query,
      headers: [],
      body: undefined,
    };
  }
  if (!path.startsWith('/') || call.target.includes('#')) return malformed('the request target is not a path');

  const { endToEnd: headers, noted } = splitHeaders(rawHeaders);
  const { tunnel } = call;
  if (tunnel && !tunnel.nameAgrees) return hostMismatch('The TLS server name', tunnel.endpoint);
  if (tunnel && !(sameEndpoint(tunnel.endpoint, endpoint) && tunnel.secure === secure))
    return hostMismatch('The URL', tunnel.endpoint);
  const host = noted.get('host');
  const usualHost = formatHost(endpoint, secure ? 443 : 80);
  if (host === undefined) {
    if (call.version !== '1.0') return malformed('there is no Host header');
    headers.unshift('Host', usualHost);
  } else if (host !== usualHost) {
    if (host.includes(',') && call.version !== '2') return malformed('there is more than one Host header');
    if (!sameEndpoint(parseEndpoint(host, endpoint.port), endpoint))
      return hostMismatch(call.version === '2' ? ':authority or Host' : 'The Host header', endpoint);
  }

  const unsupported = unsupportedFraming(noted);
  if (unsupported) return unsupported;
  if (noted.has('te') && listItems(noted.get('te') as string).includes('trailers')) headers.push('te', 'trailers');
  const paths = readingsOf(path);
  if (!paths) return AMBIGUOUS_PATH;
  const methods = [call.method];
  // HTTP/2 takes any word as a method, and many frameworks read `delete` as DELETE.
  if (call.version === '2' && call.method !== call.method.toUpperCase()) methods.push(call.method.toUpperCase());
  for (const name of METHOD_OVERRIDES) {
    if (noted.has(name)) methods.push(...listItems(noted.get(name) as string).map((method) => method.toUpperCase()));
  }
  if (call.method === 'POST' && query !== undefined && /[_%.]/.test(query)) methods.push(...overridesIn(query));
  const webSocket = call.upgrade === 'websocket';
  return { endpoint, secure, webSocket, noted, methods, paths, path, query, headers, body: undefined };
}

/** Laravel, Symfony and Express can take the method of a POST from its query. */
export function overridesIn(query: ByteString): string[] {
  return [...new Set(formFields(query, METHOD_PARAMETERS).flatMap(({ value }) => value?.trim().toUpperCase() || []))];
}

function sameEndpoint(a: Endpoint | undefined, b: Endpoint): boolean {
  return a?.host === b.host && a.port === b.port;
}

function unsupportedFraming(noted: ReadonlyMap<string, string>): Refusal | undefined {
  const isNot = (name: string, only: string): boolean => (noted.get(name)?.toLowerCase() ?? only) !== only;
  if (isNot('transfer-encoding', 'chunked')) return malformed('the only Transfer-Encoding that is relayed is chunked');
  if (isNot('expect', '100-continue')) return malformed('the only Expect that is understood is 100-continue', 417);
  return noted.has('trailer') ? REQUEST_TRAILERS : undefined;
}
