import { StandinError } from '../../errors.ts';
import { answer } from '../../onecli/api/answer.ts';
import { currentKey } from '../../onecli/settings.ts';
import { VERSION } from '../../version.ts';
import { bearerDigest } from '../bearer.ts';
import { type Identify, jsonReply, type Reply, type Route, type RouteGroup, type Visit } from '../route.ts';

/** SDK 0.x and command 1.x use the first, and later ones the second. */
const PREFIXES = ['/api', '/v1'];
const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;

const OFF = new StandinError(404, 'onecli_disabled', "OneCLI's routes are off.", 'Run: standin onecli enable');
/** The port's usual refusal would send them for an admin token, which is no good here. */
const NO_KEY = new StandinError(
  401,
  'unauthorized',
  "The request has no valid key for OneCLI's routes.",
  'Set ONECLI_API_KEY to the one that this prints: standin onecli enable',
);

/** OneCLI's API. Its key is good here alone, and no other token is. */
export const onecliRoutes: RouteGroup = ({ core: { vault }, log }) => {
  // The redactor learns the key before the first request.
  currentKey(vault);
  const access: Identify = (request) => {
    if (bearerDigest(request) !== currentKey(vault)?.digest) throw NO_KEY;
    return 'onecli';
  };

  const health = (): Reply => {
    if (!currentKey(vault)) throw OFF;
    const json = JSON.stringify({ status: 'ok', version: VERSION, timestamp: new Date().toISOString() });
    return jsonReply({ status: 200, json });
  };

  const handle = async (visit: Visit): Promise<Reply> => {
    // A slow body or a long poll can outlast the key that it began with.
    const stillHeld = <Value>(value: Value): Value => {
      access(visit.request);
      return value;
    };
    return stillHeld(await answer({ ...visit, json: () => visit.json().then(stillHeld) }, log));
  };

  return {
    routes: PREFIXES.flatMap((prefix): Route[] => [
      { method: 'GET', path: `${prefix}/health`, access: 'anyone', handle: health },
      ...METHODS.map((method) => ({ method, path: `${prefix}/*`, access, handle })),
    ]),
  };
};
