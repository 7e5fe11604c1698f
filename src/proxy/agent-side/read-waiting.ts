import type { Readable } from 'node:stream';

/** All that a stream holds now. One `read` gives only the first piece. */
export function readWaiting(stream: Readable): Buffer {
  const pieces: Buffer[] = [];
  for (let piece = stream.read(); piece !== null; piece = stream.read()) pieces.push(piece);
  return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
}
