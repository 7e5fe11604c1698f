import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/system/**', 'test/clients/**', 'test/dashboard/**', 'test/replicas/**', 'test/faults/**'],
    maxWorkers: '100%',
    // Generous, because a timeout here only catches a hang. Speed is the benchmark's job.
    testTimeout: 60_000,
    hookTimeout: 20_000,
    expect: { requireAssertions: true, poll: { timeout: 15_000, interval: 20 } },
  },
});
