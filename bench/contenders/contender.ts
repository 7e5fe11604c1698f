import type { Program } from '../rig/programs.ts';
import type { MockApi } from '../rig/rig.ts';
import type { Protocol } from '../sample.ts';

export interface Contender {
  name: string;
  /** Left out, with a note, where it is not installed. */
  optional?: true;
  /** A product made for Standin's job. The fastest of these is the one to beat. */
  credentialProxy?: true;
  /** It sits out the workloads in these protocols. */
  lacks?: Protocol[];
  /** Throws, naming what to install, if the contender cannot run here. */
  version(): Promise<string>;
  /** Starts a proxy on `core` that gives `api` its key, keeping all state in `folder`. */
  start(setting: { api: MockApi; core: number; folder: string }): Promise<Route>;
}

/** How the load generator reaches the API. */
export interface Route {
  /** An `https` URL is that of a reverse proxy, which is called as if it were the API. */
  proxy?: { url: string; program: Program };
  caFile: string;
  /** How long after a request the proxy may still have work to do for it. The next turn waits that long. */
  lagSeconds?: number;
  /** The API's name, if not `localhost`. */
  host?: string;
  /** What the client sends as its key, if not the placeholder. */
  bearer?: string;
}
