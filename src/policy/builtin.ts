import { readFileSync } from 'node:fs';
import { packageFile } from '../package-files.ts';
import { parsePolicy } from './parse.ts';
import type { Policy } from './schema.ts';

export const DEFAULT_POLICY = 'connected-only';

/** The policies that ship in `policies/`. */
export const BUILTIN_POLICIES: ReadonlyMap<string, Policy> = new Map(
  [DEFAULT_POLICY, 'read-only-web', 'open'].map((name) => {
    const file = `policies/${name}.yaml`;
    return [name, parsePolicy(readFileSync(packageFile(file), 'utf8'), file)];
  }),
);
