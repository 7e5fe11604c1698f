import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { StandinError } from '../errors.ts';
import { bareHost } from '../url-host.ts';
import type { State } from '../vault/model.ts';
import type { AdminParts } from './route.ts';

export const URL_SETTING = 'dashboard-url';

/** The origin at which browsers reach the admin port, if the operator has named one. */
export const dashboardUrlOf = (state: State): string | undefined =>
  state.setting.get(URL_SETTING)?.value as string | undefined;

const FIX = 'Open the dashboard with `standin dashboard`, or name its address with: standin dashboard --url URL';

/**
 * For all that a browser calls. A site can point its own name at this port (DNS rebinding), but not an IP address or
 * `localhost`. Any port will do, since tunnels and containers change it. Admin tokens skip this: no page has one.
 */
export function requireOwnOrigin({ headers }: IncomingMessage, { core, serving: { adminUrl } }: AdminParts): void {
  const dashboardUrl = dashboardUrlOf(core.vault.state);
  const called = URL.parse(`http://${headers.host}`);
  const named = ['http://localhost', adminUrl, dashboardUrl ?? adminUrl].map((url) => new URL(url).hostname);
  if (!called || !(named.includes(called.hostname) || isIP(bareHost(called))))
    throw new StandinError(403, 'unknown_host', 'The dashboard is not served under this name.', FIX);
  if (![undefined, called.origin, dashboardUrl].includes(headers.origin))
    throw new StandinError(403, 'foreign_origin', "The request came from another site's page.", FIX);
}
