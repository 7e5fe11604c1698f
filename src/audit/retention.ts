import * as z from 'zod';
import type { State } from '../vault/model.ts';
import type { PruneLimits } from './prune.ts';

export const RETENTION_SETTING = 'audit.retention';
export const DAY_MS = 24 * 60 * 60 * 1000;
const MEGABYTE = 1024 * 1024;

export const retentionSchema = z.strictObject({
  maxAgeDays: z.int().min(1).max(36_500),
  maxMegabytes: z.int().min(1).max(1e9),
  /** Refusals have a budget of their own, so that no flood of them pushes out another record. */
  maxRefusalMegabytes: z.int().min(1).max(1e9),
});

export type Retention = z.output<typeof retentionSchema>;

const DEFAULT_RETENTION: Retention = { maxAgeDays: 90, maxMegabytes: 4096, maxRefusalMegabytes: 256 };

export const retentionOf = (state: State): Retention => ({
  ...DEFAULT_RETENTION,
  ...(state.setting.get(RETENTION_SETTING)?.value as Partial<Retention> | undefined),
});

/** The age limit moves once a day, at midnight UTC, so that retention adds one record a day and not one a second. */
export const limitsOf = (retention: Retention): PruneLimits => ({
  before: (Math.floor(Date.now() / DAY_MS) - retention.maxAgeDays) * DAY_MS,
  maxBytes: retention.maxMegabytes * MEGABYTE,
  maxRefusalBytes: retention.maxRefusalMegabytes * MEGABYTE,
});
