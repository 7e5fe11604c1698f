import { defineConfig } from 'vitest/config';
import shared from '../../vitest.config.ts';

export default defineConfig({ test: { ...shared.test, include: ['test/clients/*.test.ts'], exclude: [] } });
