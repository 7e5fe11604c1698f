import { adminTokens } from '../bearer.ts';
import { perform } from '../perform.ts';
import { jsonReply, type RouteGroup } from '../route.ts';

/** The admin API: `POST /admin/<operation>` with a JSON body. */
export const operationRoutes: RouteGroup = (parts) => ({
  identifyAdmin: adminTokens(parts),
  routes: [
    {
      method: 'POST',
      path: '/admin/*',
      handle: async (visit) => jsonReply(await perform(visit.rest, await visit.json(), visit)),
    },
    {
      method: 'GET',
      path: '/ca.pem',
      access: 'anyone',
      handle: ({ core }) => ({ status: 200, type: 'application/x-pem-file', body: core.caCertificate }),
    },
  ],
});
