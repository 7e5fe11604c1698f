import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** Faults done to the built server, and fuzzing. They need Linux, with `prlimit`, `unshare` and `nsenter`. */
export default defineConfig({
  test: {
    ...base.test,
    include: ['test/faults/**/*.test.ts'],
    exclude: [],
    testTimeout: process.env.FUZZ_RUNS ? 0 : 120_000,
  },
});
