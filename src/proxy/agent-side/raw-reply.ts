import { STATUS_CODES } from 'node:http';
import type { RawHeaders } from '../../inject/request.ts';

/** Header lines, and the empty line after them. */
export function rawFields(headers: RawHeaders): string {
  return `${headers.map((field, index) => (index % 2 ? `${field}\r\n` : `${field}: `)).join('')}\r\n`;
}

/** The head of an HTTP/1.1 reply, for the moments when `node:http` has let go of the socket. */
export function rawHead(status: number, headers: RawHeaders): string {
  return `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}\r\n${rawFields(headers)}`;
}
