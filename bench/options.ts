import { parseArgs } from 'node:util';
import type { Contender } from './contenders/contender.ts';
import { direct } from './contenders/direct.ts';
import { contenders, field } from './contenders/index.ts';
import { type Workload, workloads } from './workloads.ts';

const namesOf = (items: { name: string }[]) => items.map(({ name }) => name).join(', ');

export const USAGE = `Usage: npm run bench -- [options]

  --only <workload,...>     ${namesOf(workloads)}
  --contenders <name,...>   ${namesOf(contenders)}
  --seconds <n>             length of one measurement (default 3)
  --rounds <n>              measurements of each contender (default 3)
  --chart <file>            draw the first workload as SVG
  --json                    print one JSON document, with every sample (add --silent to npm run)

BENCH_NODE_FLAGS passes flags to the node that runs standin serve.`;

export interface Options {
  plan: { workload: Workload; contenders: Contender[]; unable: string[] }[];
  seconds: number;
  rounds: number;
  chart: string | undefined;
  json: boolean;
  help: boolean;
}

export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      only: { type: 'string' },
      contenders: { type: 'string' },
      seconds: { type: 'string', default: '3' },
      rounds: { type: 'string', default: '3' },
      chart: { type: 'string' },
      json: { type: 'boolean', default: false },
      help: { type: 'boolean', short: 'h', default: false },
    },
  });
  const seconds = Number(values.seconds);
  const rounds = Number(values.rounds);
  if (!(seconds >= 0.1 && seconds <= 3600)) throw new Error('--seconds takes a number from 0.1 to 3600.');
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error('--rounds takes a whole number, 1 or more.');

  const plan = select('workload', workloads, values.only?.split(',')).map((workload) => {
    const chosen = select(
      'contender',
      contenders,
      values.contenders?.split(',') ?? workload.contenders ?? field.map(({ name }) => name),
    );
    const able = chosen.filter(({ lacks }) => !lacks?.includes(workload.load.protocol));
    const unable = chosen.filter((contender) => !able.includes(contender)).map(({ name }) => name);
    // Timed figures are read against the direct route, so it always takes part in them.
    return { workload, contenders: workload.load.once ? able : [...new Set([...able, direct])], unable };
  });
  return { plan, seconds, rounds, chart: values.chart, json: values.json, help: values.help };
}

function select<T extends { name: string }>(kind: string, all: T[], names: string[] | undefined): T[] {
  const unknown = names?.find((name) => !all.some((item) => item.name === name));
  if (unknown !== undefined) throw new Error(`There is no ${kind} "${unknown}". Choose from: ${namesOf(all)}.`);
  return all.filter(({ name }) => names?.includes(name) ?? true);
}
