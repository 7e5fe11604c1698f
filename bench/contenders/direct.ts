import type { Contender } from './contender.ts';

/** No proxy: shows the most that the load generator and API can do, and the latency that a proxy adds to. */
export const direct: Contender = {
  name: 'direct',
  version: async () => '(no proxy)',
  start: async ({ api }) => ({ caFile: api.caFile, bearer: api.key }),
};
