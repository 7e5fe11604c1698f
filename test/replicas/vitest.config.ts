import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** Tests of what only SQLite has: its files, and the key file beside them. `test/replicas` has their counterparts. */
const SQLITE_ONLY = [
  'a private copy is kept',
  'stops serve and changes no file',
  'when its file is gone',
  'no file but the key file',
  'is found, until a recorded prune',
  'an older copy of the database',
  'deleted under a running server',
  'between the commit, the anchor',
  'a new master key raises no alarm',
  "restoring another vault's backup",
];

/** It fills the disk of one process, and expects that same process to refuse an admin change. */
const ONE_SERVER_ONLY = ['while no record can be written'];

/** The promises and the store's tests again, on PostgreSQL: see `test/support/engine.ts`. */
export default defineConfig({
  test: {
    ...base.test,
    globalSetup: 'test/replicas/cluster.ts',
    include: ['test/{replicas,promises,store,audit}/*.test.ts', 'test/approvals/approvals.test.ts'],
    exclude: [],
    testNamePattern: new RegExp(`^(?!.*(${[...SQLITE_ONLY, ...ONE_SERVER_ONLY].join('|')}))`),
    // These tests mostly wait: for the other replica, or for a time limit to pass.
    maxWorkers: 4,
    testTimeout: 120_000,
  },
});
