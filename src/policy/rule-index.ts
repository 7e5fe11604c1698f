import type { ByteString } from '../redact/plaintext.ts';
import type { CompiledRule } from './compiled-rule.ts';

/** Trying this many costs no more than looking them up. */
const FEW = 2;

/**
 * Finds the few rules that a path could meet. Each rule is filed under its rarest anchor: a literal segment, or the
 * literal start (`a*`) or end (`*a`) of one, which every path that it matches must have.
 */
export class RuleIndex {
  readonly #rules: readonly CompiledRule[];
  readonly #filed = new Map<string, number[]>();
  readonly #unfiled: number[] = [];
  readonly #unfiledRules: readonly CompiledRule[];
  readonly #startLengths = new Set<number>();
  readonly #endLengths = new Set<number>();

  constructor(rules: readonly CompiledRule[]) {
    this.#rules = rules;
    const anchors = rules.map(({ path }) => (rules.length > FEW && path?.looseSegments.map(anchorsOf)) || [[]]);
    const counts = new Map<string, number>();
    for (const anchor of anchors.flat(2)) counts.set(anchor, (counts.get(anchor) ?? 0) + 1);
    const rarer = (best: string, next: string): string =>
      (counts.get(next) as number) <= (counts.get(best) as number) ? next : best;
    for (const [position, readings] of anchors.entries()) {
      if (readings.some((own) => own.length === 0)) this.#unfiled.push(position);
      else for (const own of readings) this.#file(own.reduce(rarer), position);
    }
    this.#unfiledRules = this.#inOrder(this.#unfiled);
  }

  /** In the policy's order. Every rule that touches or covers one of the readings is among them. */
  near(paths: readonly ByteString[]): readonly CompiledRule[] {
    if (this.#filed.size === 0) return this.#unfiledRules;
    let found: Set<number[]> | undefined;
    const look = (anchor: string): void => {
      const positions = this.#filed.get(anchor);
      if (positions) found = (found ?? new Set<number[]>()).add(positions);
    };
    for (const path of paths) {
      for (const segment of path.toLowerCase().split('/')) {
        look(segment);
        for (const length of this.#startLengths) if (length <= segment.length) look(`${segment.slice(0, length)}*`);
        for (const length of this.#endLengths) if (length <= segment.length) look(`*${segment.slice(-length)}`);
      }
    }
    return found ? this.#inOrder(this.#unfiled.concat(...found)) : this.#unfiledRules;
  }

  #file(anchor: string, position: number): void {
    if (anchor.endsWith('*')) this.#startLengths.add(anchor.length - 1);
    if (anchor.startsWith('*')) this.#endLengths.add(anchor.length - 1);
    if (!this.#filed.get(anchor)?.push(position)) this.#filed.set(anchor, [position]);
  }

  #inOrder(positions: number[]): CompiledRule[] {
    return positions
      .sort((a, b) => a - b)
      .filter((position, at) => position !== positions[at - 1])
      .map((position) => this.#rules[position] as CompiledRule);
  }
}

function anchorsOf(segments: readonly string[]): string[] {
  return segments
    .flatMap((segment) =>
      segment.includes('*')
        ? [segment.slice(0, segment.indexOf('*') + 1), segment.slice(segment.lastIndexOf('*'))]
        : [segment],
    )
    .filter((anchor) => anchor !== '' && anchor !== '*');
}
