import { setTimeout as sleep } from 'node:timers/promises';

/** Reads a reply in the background. `text` fills as it arrives, and `ended` settles as "complete" or "broken". */
export function follow(response) {
  const seen = { text: '' };
  response.on('data', (chunk) => (seen.text += chunk.toString('latin1'))).on('error', () => {});
  seen.ended = new Promise((resolve) => response.on('close', () => resolve(response.complete ? 'complete' : 'broken')));
  return seen;
}

/** Writes `count` copies of `block` as fast as the reader takes them. `sent` counts the bytes. */
export function pump(stream, block, count) {
  const progress = { sent: 0 };
  const more = () => {
    while (progress.sent < block.length * count) {
      progress.sent += block.length;
      if (!stream.write(block)) return stream.once('drain', more);
    }
    stream.end();
  };
  more();
  return progress;
}

/** The count at which a writer stalls. A slow machine can only make it smaller. */
export async function stalledAt(progress) {
  let before;
  do {
    before = progress.sent;
    await sleep(200);
  } while (progress.sent !== before);
  return before;
}

export async function countBytes(stream) {
  let size = 0;
  for await (const chunk of stream) size += chunk.length;
  return size;
}

export const MiB = 1024 * 1024;
