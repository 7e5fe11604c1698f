import { closeSync, openSync, readSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';

/** V8 gives a longer text fresh pages of its own, which costs more than reading it. */
const READ_BYTES = 64 * 1024;

/** The lines of a journal segment, some hundreds at a time. */
export function* linesOf(segment: string): Generator<string[]> {
  const descriptor = openSync(segment, 'r');
  try {
    const [buffer, decoder] = [Buffer.allocUnsafe(READ_BYTES), new StringDecoder()];
    let rest = '';
    for (let size = readSync(descriptor, buffer); size > 0; size = readSync(descriptor, buffer)) {
      const lines = decoder.write(buffer.subarray(0, size)).split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop() as string;
      yield lines;
    }
    yield [rest];
  } finally {
    closeSync(descriptor);
  }
}
