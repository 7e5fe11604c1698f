import type { ByteString } from '../redact/plaintext.ts';
import { type HostPattern, hostPattern } from './hosts.ts';
import type { McpMessage } from './mcp.ts';
import { PathPattern, wildcardMatch } from './path-pattern.ts';
import { parseRate, type RateLimit } from './rate-limit.ts';
import type { Rule } from './schema.ts';

/** A request as rules see it: every method and path that the server could take it for. */
export interface Action {
  readonly methods: readonly string[];
  readonly paths: readonly ByteString[];
  /** Absent until a `tools` rule has had the body read. */
  readonly messages?: readonly McpMessage[] | undefined;
}

/**
 * A rule can permit, restrict, or both, as `approve` and `limit` do. It restricts whatever it touches, however the
 * request is spelled, and permits only what it covers beyond doubt.
 */
export class CompiledRule {
  readonly host: HostPattern;
  readonly path: PathPattern | undefined;
  readonly limit: RateLimit | undefined;
  readonly restricts: boolean;
  /** What its limit is counted under. Neither its name nor its place, so that editing a policy refills nothing. */
  readonly scope: string;
  readonly looseTools: readonly string[];

  constructor(
    readonly rule: Rule,
    readonly name: string,
    /** A guard only restricts: what passes it is still for the rules below to allow. */
    readonly isGuard = false,
  ) {
    const { host, methods, path, tools, action, limit } = rule;
    this.host = hostPattern(host);
    this.path = path === undefined ? undefined : new PathPattern(path);
    this.limit = limit === undefined ? undefined : parseRate(limit);
    this.restricts = action === 'deny' || action === 'approve' || limit !== undefined;
    this.scope = JSON.stringify([host, methods?.toSorted(), path, tools?.toSorted(), limit, isGuard]);
    this.looseTools = tools?.map(loosenTool) ?? [];
  }

  /** Without a port, a rule restricts on every port. */
  reachesPort(port: number): boolean {
    return this.coversPort(port) || (this.host.port === undefined && this.restricts && this.rule.action !== 'tunnel');
  }

  /** Without a port, a rule permits on 80 and 443, and one for `*` on every port. */
  coversPort(port: number): boolean {
    const own = this.host.port;
    return own === undefined ? this.host.host === '*' || port === 443 || port === 80 : own === '*' || own === port;
  }

  touches({ methods, paths }: Action): boolean {
    const listed = this.rule.methods;
    return (!listed || methods.some((method) => listed.includes(method))) && (this.path?.touches(paths) ?? true);
  }

  covers({ methods, paths }: Action, port: number): boolean {
    const listed = this.rule.methods;
    return (
      !this.isGuard &&
      this.rule.action !== 'deny' &&
      this.coversPort(port) &&
      (!listed || methods.every((method) => listed.includes(method))) &&
      (this.path?.covers(paths) ?? true)
    );
  }

  touchesTool(tool: string): boolean {
    return anyMatches(this.looseTools, loosenTool(tool));
  }

  coversTool(tool: string): boolean {
    return anyMatches(this.rule.tools ?? [], tool);
  }
}

/** Some servers look tools up without regard to case, or take a dash for an underscore. */
export const loosenTool = (name: string): string =>
  name.normalize('NFKD').toLowerCase().toUpperCase().replaceAll('-', '_');

const anyMatches = (patterns: readonly string[], name: string): boolean =>
  patterns.some(
    (pattern) => pattern === name || (pattern.includes('*') && wildcardMatch(pattern, name, '*', Object.is)),
  );
