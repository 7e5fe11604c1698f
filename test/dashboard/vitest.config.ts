import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** Tests that need Chromium, on PATH or named by CHROMIUM. One browser runs at a time. */
export default defineConfig({
  test: { ...base.test, include: ['test/dashboard/**/*.test.ts'], exclude: [], maxWorkers: 1, testTimeout: 240_000 },
});
