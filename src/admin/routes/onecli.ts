import { StandinError } from '../../errors.ts';
import { currentKey } from '../../onecli/settings.ts';
import { VERSION } from '../../version.ts';
import { bearerDigest } from '../bearer.ts';
import { type Identify, jsonReply, type Reply, type Route, type RouteGroup, type Visit } from '../route.ts';

/** SDK 0.x and command 1.x use the first, and later ones the second. */
const PREFIXES = ['/api', '/v1'];
const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;

const OFF = new StandinError(404, 'onecli_disabled', "OneCLI's routes are off.", 'Run: standin onecli enable');
const WITHDRAWN = new StandinError(401, 'unauthorized', 'The key was withdrawn.', 'Run: standin onecli enable');

/** OneCLI's API. Its key is good here alone, and no other token is. */
export const onecliRoutes: RouteGroup = ({ core: { vault }, log }) => {
  // The redactor learns the key before the first request.
  currentKey(vault);
  const access: Identify = (request) => (bearerDigest(request) === currentKey(vault)?.digest ? 'onecli' : undefined);

  const health = (): Reply => {
    if (!currentKey(vault)) throw OFF;
    const json = JSON.stringify({ status: 'ok', version: VERSION, timestamp: new Date().toISOString() });
    return jsonReply({ status: 200, json });
  };

  const handle = async (visit: Visit): Promise<Reply> => {
    // A slow body or a long poll can outlast the key that it began with.
    const stillHeld = <Value>(value: Value): Value => {
      if (!access(visit.request)) throw WITHDRAWN;
      return value;
    };
    const { answer } = await import('../../onecli/api/answer.ts');
    return stillHeld(await answer({ ...visit, json: () => visit.json().then(stillHeld) }, log));
  };

  return {
    routes: PREFIXES.flatMap((prefix): Route[] => [
      { method: 'GET', path: `${prefix}/health`, access: 'anyone', handle: health },
      ...METHODS.map((method) => ({ method, path: `${prefix}/*`, access, handle })),
    ]),
  };
};
