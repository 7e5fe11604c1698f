import { inject } from 'vitest';
import { newMasterKey } from './fixtures.ts';
import { newDatabase } from './postgres.ts';

/** Set by `npm run test:replicas`, under which the tests' helpers put every home on PostgreSQL. */
export const CLUSTER = inject('cluster');

const sharing = new Map();

export const newSharing = (cluster = CLUSTER) => ({
  STANDIN_DATABASE_URL: newDatabase(cluster),
  STANDIN_MASTER_KEY: newMasterKey(),
});

/** The same variables, on the engine under test. Each home gets a database of its own, unless the test has chosen. */
export function onEngine(env) {
  if (!CLUSTER || !env.STANDIN_HOME || 'STANDIN_DATABASE_URL' in env) return env;
  if (!sharing.has(env.STANDIN_HOME)) sharing.set(env.STANDIN_HOME, newSharing());
  return { ...sharing.get(env.STANDIN_HOME), ...env };
}
