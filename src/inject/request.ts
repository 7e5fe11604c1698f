import type { Action } from '../policy/compiled-rule.ts';
import type { ByteString } from '../redact/plaintext.ts';

/** Names and values in turn, in the order and letter case they were sent in. */
export type RawHeaders = readonly ByteString[];

/** The parts of a request that can hold a slot. */
export interface Message {
  readonly path: ByteString;
  /** Without the `?`. */
  readonly query: ByteString | undefined;
  readonly headers: RawHeaders;
  /** Present only where a body slot had it buffered. */
  readonly body?: BufferedBody | undefined;
}

/** A request's body, or one WebSocket message. */
export interface BufferedBody {
  readonly format: 'json' | 'form' | 'message';
  readonly text: ByteString;
}

export interface AgentRequest extends Message, Action {}

/** The values of every header with this lower-case name. */
export function headerValues(headers: RawHeaders, name: string): ByteString[] {
  const values: ByteString[] = [];
  for (let index = 0; index < headers.length; index += 2) {
    if (isHeader(headers[index] as string, name)) values.push(headers[index + 1] as string);
  }
  return values;
}

/** The items of a comma-separated header, in lower case. */
export function listItems(value: string): string[] {
  return value
    .toLowerCase()
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');
}

export function isHeader(sent: string, name: string): boolean {
  if (sent.length !== name.length) return false;
  // Letter by letter, because it runs dozens of times for a request, and `toLowerCase` makes a string each time.
  for (let at = 0; at < sent.length; at++) {
    const code = sent.charCodeAt(at);
    if ((code >= 0x41 && code <= 0x5a ? code + 0x20 : code) !== name.charCodeAt(at)) return false;
  }
  return true;
}

export function withoutHeaders(headers: RawHeaders, names: readonly string[]): ByteString[] {
  const kept: ByteString[] = [];
  for (let index = 0; index < headers.length; index += 2) {
    const sent = headers[index] as string;
    if (!names.some((name) => isHeader(sent, name))) kept.push(sent, headers[index + 1] as string);
  }
  return kept;
}

/** The headers with this one set, in the place of the first that has its name. */
export function withHeader(headers: RawHeaders, name: string, value: ByteString): ByteString[] {
  const lowerCase = name.toLowerCase();
  const result: ByteString[] = [];
  let found = false;
  for (let index = 0; index < headers.length; index += 2) {
    const sent = headers[index] as string;
    if (!isHeader(sent, lowerCase)) result.push(sent, headers[index + 1] as string);
    else if (!found) found = result.push(sent, value) > 0;
  }
  if (!found) result.push(name, value);
  return result;
}

export function headerPairs(headers: RawHeaders): [name: ByteString, value: ByteString][] {
  return headers.flatMap((name, index) => (index % 2 ? [] : [[name, headers[index + 1] as string]]));
}
