import { parentPort, workerData } from 'node:worker_threads';
import { toProblem } from '../errors.ts';
import { parsePolicy } from '../policy/parse.ts';
import type { Parsed } from './policy-text.ts';

try {
  parentPort?.postMessage({ policy: parsePolicy(workerData, 'draft') } satisfies Parsed);
} catch (error) {
  parentPort?.postMessage({ problem: toProblem(error) } satisfies Parsed);
}
