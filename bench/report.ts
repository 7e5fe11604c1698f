import type { Cores } from './rig/machine.ts';
import type { Figure, Summary } from './summary.ts';

export interface Conditions {
  machine: string;
  cores: Cores;
  versions: Record<string, string>;
  rounds: number;
  seconds: number;
}

export function formatConditions({ machine, cores, versions, rounds, seconds }: Conditions): string {
  const programs = Object.entries(versions).map(([name, version]) => `${name} ${version}`);
  return [
    `Machine   ${machine}`,
    `Versions  ${programs.join(', ')}`,
    `Cores     each proxy on core ${cores.proxy}; load generator and mock API on core ${cores.load}`,
    `Figures   median (range) of ${rounds} × ${seconds} s, interleaved; only replies that prove the key arrived count`,
  ].join('\n');
}

export function formatSummary({ workload, title, rows, rival, unable }: Summary): string {
  const units = rows[0]?.figures.map(({ unit }) => unit) ?? [];
  const table = alignColumns([
    ['', ...units, '÷ squid', rival ? `÷ ${rival}` : '', 'proxy CPU', 'load core'],
    ...rows.map((row) => [
      row.contender,
      ...row.figures.map(formatFigure),
      formatRatio(row.ratioToSquid),
      rival ? formatRatio(row.ratioToRival) : '',
      formatShare(row.proxyCpu),
      formatShare(row.loadCoreCpu),
    ]),
    ...unable.map((contender) => [contender, 'not supported']),
  ]);
  const remarks = rows.flatMap(({ contender, warnings, errors }) => [
    ...errors.map((error) => `FAILED ${contender}: ${error}`),
    ...warnings.map((warning) => `! ${contender}: ${warning}`),
  ]);
  return [`\n${workload}: ${title}`, ...table, ...remarks].join('\n  ');
}

export function formatHeadline(summaries: Summary[]): string | undefined {
  const summary = summaries.find(({ workload }) => workload === 'requests');
  const standin = summary?.rows.find(({ contender }) => contender === 'standin');
  if (!summary || !standin?.ratioToSquid) return undefined;
  const quoted = summary.rows.filter(({ contender }) => ['standin', 'squid', summary.rival].includes(contender));
  const doubtful = quoted.some(({ warnings, errors }) => warnings.length + errors.length > 0);
  const andRival = summary.rival ? ` and ${formatRatio(standin.ratioToRival)} ${summary.rival}'s` : '';
  const caveat = doubtful ? ' See the remarks under that table before quoting it.' : '';
  return `\nStandin serves ${formatRatio(standin.ratioToSquid)} Squid's requests per second${andRival} (${summary.title}).${caveat}`;
}

function formatFigure({ median, min, max }: Figure): string {
  if (Number.isNaN(median)) return '-';
  const whole = (value: number) => Math.round(value).toLocaleString('en-US');
  return min === max ? whole(median) : `${whole(median)} (${whole(min)}–${whole(max)})`;
}

function formatRatio(ratio: number | undefined): string {
  return ratio ? `${ratio.toFixed(2)}×` : '-';
}

function formatShare(share: number | undefined): string {
  return share === undefined ? '-' : `${Math.round(share * 100)}%`;
}

function alignColumns(lines: string[][]): string[] {
  const width = (column: number) => Math.max(...lines.map((cells) => cells[column]?.length ?? 0));
  return lines.map((cells) =>
    cells.map((cell, column) => (column === 0 ? cell.padEnd(width(0)) : cell.padStart(width(column)))).join('   '),
  );
}
