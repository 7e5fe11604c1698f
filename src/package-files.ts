import { fileURLToPath } from 'node:url';

/** The programs that the build makes, by the source that each starts from. */
export const PROGRAMS = {
  standin: 'standin.ts',
  'audit-thread': 'audit/store-worker.ts',
  'policy-thread': 'policy-tools/parse-worker.ts',
  'on-demand-server': 'launch/on-demand-main.ts',
  'sandbox-binder': 'launch/capture/binder-main.ts',
  'sandbox-supervisor': 'launch/process/supervisor-main.ts',
} as const;

/** This module runs from `src/` or from `dist/`, and both are in the package's root. */
export const packageFile = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

export const programFile = (name: keyof typeof PROGRAMS): string => packageFile(`dist/${name}.cjs`);
