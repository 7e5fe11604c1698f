import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { stringify } from 'yaml';
import { type Problem, StandinError } from '../errors.ts';
import { programFile } from '../package-files.ts';
import { parsePolicy } from '../policy/parse.ts';
import type { Policy } from '../policy/schema.ts';
import { pacer } from './pace.ts';

/** About a hundred rules, which parse in some milliseconds. Ten thousand take over a second. */
const SHORT_TEXT = 8 * 1024;

export type Parsed = { readonly policy: Policy } | { readonly problem: Problem };

/** `parsePolicy` for use inside the server, where a long file must not hold up requests. */
export async function readPolicy(given: Policy | string): Promise<Policy> {
  if (typeof given !== 'string') return given;
  if (given.length <= SHORT_TEXT) return parsePolicy(given, 'draft');
  const [parsed] = (await once(new Worker(programFile('policy-thread'), { workerData: given }), 'message')) as [Parsed];
  if ('policy' in parsed) return parsed.policy;
  const { status, code, message, fix } = parsed.problem;
  throw new StandinError(status, code, message, fix);
}

/** YAML with one rule to a line. */
export async function writePolicy({ rules, ...head }: Policy): Promise<string> {
  const pace = pacer();
  let text = `${stringify(head, { lineWidth: 0 })}rules:${rules.length === 0 ? ' []' : ''}\n`;
  for (const rule of rules) {
    text += `  - ${stringify(rule, { collectionStyle: 'flow', lineWidth: 0 })}`;
    await pace();
  }
  return text;
}
