import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** Tests that need Linux, bubblewrap and namespaces. `.ci/run` lists the packages. */
export default defineConfig({ test: { ...base.test, include: ['test/system/**/*.test.ts'], exclude: [] } });
