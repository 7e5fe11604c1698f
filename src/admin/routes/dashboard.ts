import type { RouteGroup } from '../route.ts';

export const dashboardRoutes: RouteGroup = () => ({ routes: [] });
