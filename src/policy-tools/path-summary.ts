import type { Action } from '../policy/compiled-rule.ts';
import { PathPattern } from '../policy/path-pattern.ts';
import { pathSchema } from '../policy/schema.ts';

const MAX_PATTERNS = 32;
const MAX_DEPTH = 12;

/** Numbers, UUIDs, hashes and ids such as `cus_NffrFeUfNV2Hib`, which the next run will not repeat. */
const ID = /^\d+$|^(?=.*\d)([\da-f-]{12,}|([a-z]+_)+[a-z\d]{12,}|[a-z\d]{20,})$/i;
/** Any other character is either a pattern's own, as in a masked key, or read differently by different servers. */
const LITERAL = /^[\w.~:@+=,-]{0,64}$/;

const cutTo = (depth: number, segments: readonly string[]): string =>
  ['', ...(segments.length > depth ? [...segments.slice(0, depth), '*'] : segments)].join('/');

/** A few patterns that cover the requests to one host. When there are too many, they all get shorter. */
export class PathSummary {
  /** Each pattern with the methods that were used on it. */
  patterns = new Map<string, Set<string>>();
  #depth = MAX_DEPTH;

  add(path: string, { methods, paths }: Action): void {
    const segments = path
      .split('/', MAX_DEPTH + 2)
      .slice(1)
      .map((segment) => (LITERAL.test(segment) && !ID.test(segment) ? segment : '*'));
    const fits = (pattern: string): boolean =>
      (paths.length === 1 && this.patterns.has(pattern)) ||
      (pathSchema.safeParse(pattern).success && new PathPattern(pattern).covers(paths));
    let depth = Math.min(this.#depth, segments.length);
    while (depth > 0 && !fits(cutTo(depth, segments))) depth--;
    this.#note(cutTo(depth, segments), methods);
    this.shrinkTo(MAX_PATTERNS);
  }

  shrinkTo(most: number): void {
    while (this.patterns.size > most && this.#depth > 0) {
      const longer = this.patterns;
      this.patterns = new Map();
      this.#depth--;
      for (const [pattern, methods] of longer) this.#note(cutTo(this.#depth, pattern.split('/').slice(1)), methods);
    }
  }

  #note(pattern: string, methods: Iterable<string>): void {
    const known = this.patterns.get(pattern) ?? new Set();
    for (const method of methods) known.add(method);
    this.patterns.set(pattern, known);
  }
}
