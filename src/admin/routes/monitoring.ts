import { renderMetrics } from '../../monitoring/metrics.ts';
import { jsonReply, type Reply, type RouteGroup } from '../route.ts';

const state = (status: number, word: string, more?: object): Reply => ({
  ...jsonReply({ status, json: JSON.stringify({ status: word, ...more }) }),
  expected: true,
});

export const monitoringRoutes: RouteGroup = ({ core, serving }) => ({
  routes: [
    { method: 'GET', path: '/health', access: 'anyone', handle: () => state(200, 'ok') },
    {
      method: 'GET',
      path: '/ready',
      access: 'anyone',
      handle() {
        if (!serving.proxy.server.listening) return state(503, 'not_listening');
        if (!core.audit.writable()) return state(503, 'audit_unavailable');
        const embargo = serving.proxy.embargo();
        // The revision lets a deployment wait until a change has reached every replica.
        return embargo
          ? state(503, embargo.code)
          : state(200, 'ready', core.shared && { revision: core.vault.revision });
      },
    },
    {
      method: 'GET',
      path: '/metrics',
      async handle() {
        return { status: 200, ...(await renderMetrics(core, serving.proxy.load())) };
      },
    },
  ],
});
