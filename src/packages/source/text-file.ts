import { posix } from 'node:path';

/** A file of a package. `text` keeps its byte order mark and line ends, so that it can be written back as it was. */
export class TextFile {
  /** In lower case, to compare with. */
  readonly name: string;
  /** Empty, or with a slash at the end. */
  readonly folder: string;
  #lineStarts: number[] | undefined;

  constructor(
    readonly path: string,
    readonly text: string,
    readonly location?: string,
  ) {
    this.name = posix.basename(path).toLowerCase();
    this.folder = path.slice(0, path.lastIndexOf('/') + 1);
  }

  lineAt(offset: number): number {
    this.#lineStarts ??= [0, ...Array.from(this.text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
    let [low, high] = [0, this.#lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >>> 1;
      if ((this.#lineStarts[middle] as number) <= offset) low = middle;
      else high = middle;
    }
    return low + 1;
  }

  *lines(): Generator<{ text: string; start: number }> {
    for (const { 0: text, index } of this.text.matchAll(/[^\r\n\uFEFF]+/g)) yield { text, start: index };
  }
}

/** A folder and those above it, nearest first. */
export function foldersAbove(folder: string): string[] {
  const ends = Array.from(folder.matchAll(/\//g), ({ index }) => index + 1);
  return [0, ...ends].reverse().map((end) => folder.slice(0, end));
}
