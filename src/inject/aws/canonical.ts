import { percentDecode, percentEncode } from '../../redact/escapes.ts';
import type { ByteString } from '../../redact/plaintext.ts';
import { formDecode } from '../fields.ts';
import { headerValues, type RawHeaders } from '../request.ts';

export type Parameter = readonly [name: ByteString, value: ByteString];

/** The services that take a path as an object's key, in which dots and doubled slashes mean nothing. */
export const isS3 = (service: string): boolean => /^s3(express|-outposts|-object-lambda)?$/.test(service);

/** Decoded, with repeats and bare names such as `?uploads` kept. */
export function parametersOf(query: ByteString | undefined): Parameter[] {
  return (query ?? '')
    .split('&')
    .filter((pair) => pair !== '')
    .map((pair) => {
      const equals = pair.indexOf('=');
      return equals < 0
        ? [formDecode(pair), '']
        : [formDecode(pair.slice(0, equals)), formDecode(pair.slice(equals + 1))];
    });
}

const compare = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

export function canonicalQuery(parameters: readonly Parameter[]): string {
  return parameters
    .map(([name, value]): Parameter => [percentEncode(name), percentEncode(value)])
    .sort((a, b) => compare(a[0], b[0]) || compare(a[1], b[1]))
    .map((pair) => pair.join('='))
    .join('&');
}

/** S3 signs the key escaped once. Every other service signs the path normalised, and escaped a second time. */
export function canonicalPath(path: ByteString, service: string): string {
  const segments = path.split('/');
  if (isS3(service)) return segments.map((segment) => percentEncode(percentDecode(segment))).join('/');
  const kept: string[] = [];
  for (const segment of segments) {
    if (segment === '..') kept.pop();
    else if (segment !== '' && segment !== '.') kept.push(percentEncode(segment));
  }
  return `/${kept.join('/')}${kept.length > 0 && path.endsWith('/') ? '/' : ''}`;
}

/** `names` are in lower case and in order. */
export function canonicalHeaders(headers: RawHeaders, names: readonly string[]): ByteString {
  // Not `trim`, to which the byte A0 at the end of a UTF-8 character is a space.
  const tidy = (value: ByteString): ByteString => value.replace(/[ \t]+/g, ' ').replace(/^ | $/g, '');
  return names.map((name) => `${name}:${headerValues(headers, name).map(tidy).join(',')}\n`).join('');
}
