import type { RouteGroup } from '../route.ts';

export const onecliRoutes: RouteGroup = () => ({ routes: [] });
