import { jsonReply, type Reply, type RouteGroup } from '../route.ts';

const state = (status: number, word: string): Reply => ({
  ...jsonReply({ status, json: JSON.stringify({ status: word }) }),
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
        return core.audit.writable() ? state(200, 'ready') : state(503, 'audit_unavailable');
      },
    },
    {
      method: 'GET',
      path: '/metrics',
      async handle() {
        const { renderMetrics } = await import('../../monitoring/metrics.ts');
        return { status: 200, ...(await renderMetrics(core, serving.proxy.load())) };
      },
    },
  ],
});
