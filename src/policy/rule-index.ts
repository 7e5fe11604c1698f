import { Anchors, type Segments } from './anchors.ts';
import { type Action, type CompiledRule, loosenTool } from './compiled-rule.ts';

/** Trying this many costs no more than looking them up. */
const FEW = 2;
const ANY_PATH: readonly Segments[] = [[]];

/** Finds the few rules of a host that a request could meet, by its path and by the tools that it calls. */
export class RuleIndex {
  readonly #rules: readonly CompiledRule[];
  readonly #paths: Anchors;
  readonly #tools: Anchors;
  readonly #everywhere: readonly CompiledRule[];

  constructor(rules: readonly CompiledRule[]) {
    const byPath = new Map<number, readonly Segments[]>();
    const byTool = new Map<number, readonly Segments[]>();
    // Until a tool is named, `tools` rules that differ only in their tools all act as the first of them does.
    const places = new Set<string>();
    for (const [position, { rule, path, looseTools }] of rules.entries()) {
      if (rule.tools) {
        byTool.set(
          position,
          looseTools.map((tool) => [tool]),
        );
        const place = JSON.stringify([rule.host, rule.methods, rule.path, rule.action === 'deny']);
        if (places.size === places.add(place).size) continue;
      }
      byPath.set(position, (rules.length > FEW && path?.looseSegments) || ANY_PATH);
    }
    this.#rules = rules;
    this.#paths = new Anchors(byPath);
    this.#tools = new Anchors(byTool);
    this.#everywhere = this.#inOrder([]);
  }

  /** In the policy's order. Every rule that can have a say in the request is among them. */
  near({ paths, messages }: Action): readonly CompiledRule[] {
    if (this.#paths.isEmpty && !messages) return this.#everywhere;
    const found: (readonly number[])[] = [];
    for (const path of paths) for (const segment of path.toLowerCase().split('/')) this.#paths.collect(segment, found);
    for (const message of messages ?? []) {
      if (message.kind !== 'call') continue;
      found.push(this.#tools.everywhere);
      this.#tools.collect(loosenTool(message.tool), found);
    }
    return found.length === 0 ? this.#everywhere : this.#inOrder(found);
  }

  #inOrder(found: readonly (readonly number[])[]): CompiledRule[] {
    return this.#paths.everywhere
      .concat(...new Set(found))
      .sort((a, b) => a - b)
      .filter((position, at, all) => position !== all[at - 1])
      .map((position) => this.#rules[position] as CompiledRule);
  }
}
