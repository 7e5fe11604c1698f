import type { IncomingMessage } from 'node:http';
import { invalid, StandinError } from '../errors.ts';

export async function readJsonBody(request: IncomingMessage, maxBytes: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= maxBytes) chunks.push(chunk);
  }
  if (size > maxBytes)
    throw new StandinError(413, 'body_too_large', `The body is over ${maxBytes} bytes.`, 'Send less.');
  try {
    return size === 0 ? {} : JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch {
    // The parser's own message quotes the body, which may hold a key.
    throw invalid('invalid_json', 'The body is not valid JSON in UTF-8.', 'Send one JSON object.');
  }
}
