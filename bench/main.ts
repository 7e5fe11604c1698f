/** Standin against its peers: `npm run bench`. docs/performance.md has the method. */
import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { drawChart } from './chart.ts';
import { type Options, parseOptions, USAGE } from './options.ts';
import { formatConditions, formatHeadline, formatSummary } from './report.ts';
import { describeMachine } from './rig/machine.ts';
import { stopAllPrograms } from './rig/programs.ts';
import { assembleRig } from './rig/rig.ts';
import { confirmKeyIsNeeded, runRounds } from './rounds.ts';
import { type Summary, summarize } from './summary.ts';

async function benchmark(options: Options): Promise<boolean> {
  // With --json the tables still show progress, on standard error.
  const show = options.json ? console.error : console.log;
  const versions: Record<string, string> = {};
  for (const { name, version, optional } of new Set(options.plan.flatMap(({ contenders }) => contenders))) {
    try {
      versions[name] = await version();
    } catch (error) {
      if (!optional) throw error;
      show(`Left out  ${(error as Error).message}`);
    }
  }
  const rig = await assembleRig();
  await confirmKeyIsNeeded(rig);
  versions.node = `${process.versions.node} (OpenSSL ${process.versions.openssl})`;
  versions.go = rig.goVersion;
  const { rounds, seconds } = options;
  const conditions = { machine: describeMachine(), cores: rig.cores, versions, rounds, seconds };
  show(formatConditions(conditions));

  const results: Summary[] = [];
  for (const { workload, contenders, unable } of options.plan) {
    const present = contenders.filter(({ name }) => name in versions);
    const summary = summarize(workload, await runRounds(rig, workload.load, present, options), unable);
    results.push(summary);
    show(formatSummary(summary));
  }
  const headline = formatHeadline(results);
  if (headline) show(headline);
  if (options.chart && results[0]) writeFileSync(options.chart, drawChart(results[0]));
  if (options.json) console.log(JSON.stringify({ ...conditions, results }, null, 2));
  return results.every(({ rows }) => rows.every(({ errors }) => errors.length === 0));
}

let interrupted = false;

function interrupt(signal: NodeJS.Signals): void {
  interrupted = true;
  stopAllPrograms().then(() => process.exit(128 + constants.signals[signal]));
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, interrupt);
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => interrupt('SIGPIPE'));

try {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) console.log(USAGE);
  else if (!(await benchmark(options))) process.exitCode = 1;
} catch (error) {
  if (!interrupted) console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  await stopAllPrograms();
}
