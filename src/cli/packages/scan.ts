import { invalid, toProblem } from '../../errors.ts';
import { destinationOf, isTemplate } from '../../packages/addresses.ts';
import { findingsOf, type Hit } from '../../packages/lint/findings.ts';
import type { Contents } from '../../packages/model.ts';
import { blockerOf, hostsOf, type Need } from '../../packages/needs.ts';
import { isUnmet, standingsOf } from '../../packages/standing.ts';
import type { Cli } from '../command.ts';
import { printable } from '../output.ts';
import { plural } from '../words.ts';
import { examine, needsIn, vaultedIn } from './examine.ts';
import { needText, serviceTable, viewNeed } from './need-view.ts';
import { failWith, findingsText } from './report.ts';

export interface ScanFlags {
  agent?: string;
  check?: boolean;
  table?: boolean;
}

const foreignHosts = (needs: readonly Need[]): Hit[] =>
  needs.flatMap((need) =>
    need.claimed
      ? need.asks.map(({ spot }) => ({ rule: 'foreign-host', spot, message: blockerOf(need) as string }))
      : [],
  );

/** MCP servers that take no key. The default policy lets an agent reach only the hosts of its secrets. */
function keylessHosts({ urls }: Contents, needs: readonly Need[]): string[] {
  const keyed = new Set(needs.flatMap(hostsOf));
  const hosts = urls
    .map(({ text }) => destinationOf(text))
    .flatMap(({ hosts = [], obstacle }) => (obstacle ? [] : hosts));
  return [...new Set(hosts)].filter((host) => !keyed.has(host) && !isTemplate(host));
}

async function survey(path: string, { agent, check, table }: ScanFlags, cli: Cli): Promise<void> {
  const { contents, hits } = await examine(path, cli);
  const { needs, secrets } = await needsIn(contents, cli);
  const standings = standingsOf(needs, secrets, agent);
  const views = standings.map((standing) => viewNeed(standing, agent));
  const findings = findingsOf([...(await vaultedIn(contents, cli)), ...hits, ...foreignHosts(needs)], false);
  const formats = [...contents.formats];
  const otherHosts = keylessHosts(contents, needs);
  const data = {
    formats,
    needs: views,
    findings,
    otherHosts,
    skipped: contents.source.skipped,
    ...(table && { table: serviceTable(views) }),
  };
  const render = (): string =>
    data.table ??
    [
      `${printable(path)} (${formats.join(', ') || 'no known format'}) asks for ${plural(views.length, 'credential')}.`,
      ...views.map(needText),
      ...(otherHosts.length > 0
        ? [
            `It also calls ${otherHosts.join(', ')}, and names no key for that. To let it: standin agent allow AGENT HOST`,
          ]
        : []),
      ...(findings.length > 0 ? [findingsText(findings)] : []),
    ].join('\n\n');

  const unmet = standings.filter(isUnmet).map(({ need }) => need.name);
  const unread = findings.find(({ rule }) => rule === 'unreadable');
  if (unread && (check || contents.source.kind === 'file')) {
    const message = `${unread.file}:${unread.line}: ${unread.message}`;
    failWith(cli.output, data, render(), [
      'package_unreadable',
      message,
      'Correct it, or what it needs stays unknown.',
    ]);
  } else if (check && unmet.length > 0) {
    const fix = `Run: standin connect --from PATH --agent ${agent}`;
    failWith(cli.output, data, render(), ['credentials_missing', `Agent "${agent}" lacks ${unmet.join(', ')}.`, fix]);
  } else cli.output.result(data, render);
}

export async function scan(path: string, flags: ScanFlags, cli: Cli): Promise<void> {
  if (!flags.check) return survey(path, flags, cli);
  if (flags.agent === undefined) throw invalid('usage', '--check needs to know the agent.', 'Add --agent NAME.');
  // With --json an operational error exits 0, and a gate must not open because the server is down.
  return survey(path, flags, cli).catch((error) => {
    const { code, message, fix } = toProblem(error);
    throw invalid(code, message, fix);
  });
}
