/** A pattern as its segments, in which `*` stands for any text. */
export type Segments = readonly string[];

/**
 * Finds the few patterns that a text could match. Each is filed under its rarest anchor: a literal segment, or the
 * literal start (`a*`) or end (`*a`) of one, which every text that it matches must have.
 */
export class Anchors {
  /** The positions of those with a pattern that has no anchor. */
  readonly everywhere: number[] = [];
  readonly #filed = new Map<string, number[]>();
  readonly #startLengths = new Set<number>();
  readonly #endLengths = new Set<number>();

  /** By position, the patterns of which one has to match. */
  constructor(patterns: ReadonlyMap<number, readonly Segments[]>) {
    const anchored = [...patterns].map(([position, own]) => ({ position, choices: own.map(anchorsOf) }));
    const counts = new Map<string, number>();
    for (const anchor of anchored.flatMap(({ choices }) => choices.flat()))
      counts.set(anchor, (counts.get(anchor) ?? 0) + 1);
    const rarer = (best: string, next: string): string =>
      (counts.get(next) as number) <= (counts.get(best) as number) ? next : best;
    for (const { position, choices } of anchored) {
      if (choices.some((anchors) => anchors.length === 0)) this.everywhere.push(position);
      else for (const anchors of choices) this.#file(anchors.reduce(rarer), position);
    }
  }

  get isEmpty(): boolean {
    return this.#filed.size === 0;
  }

  /** Adds the lists of positions that are filed under any anchor of this segment. */
  collect(segment: string, into: (readonly number[])[]): void {
    this.#look(segment, into);
    for (const length of this.#startLengths)
      if (length <= segment.length) this.#look(`${segment.slice(0, length)}*`, into);
    for (const length of this.#endLengths) if (length <= segment.length) this.#look(`*${segment.slice(-length)}`, into);
  }

  #look(anchor: string, into: (readonly number[])[]): void {
    const positions = this.#filed.get(anchor);
    if (positions) into.push(positions);
  }

  #file(anchor: string, position: number): void {
    if (anchor.endsWith('*')) this.#startLengths.add(anchor.length - 1);
    if (anchor.startsWith('*')) this.#endLengths.add(anchor.length - 1);
    if (!this.#filed.get(anchor)?.push(position)) this.#filed.set(anchor, [position]);
  }
}

function anchorsOf(segments: Segments): string[] {
  return segments
    .flatMap((segment) =>
      segment.includes('*')
        ? [segment.slice(0, segment.indexOf('*') + 1), segment.slice(segment.lastIndexOf('*'))]
        : [segment],
    )
    .filter((anchor) => anchor !== '' && anchor !== '*');
}
