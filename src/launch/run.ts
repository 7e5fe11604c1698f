import { homedir } from 'node:os';
import { join } from 'node:path';
import { callAdmin } from '../admin/client.ts';
import { makePrivateFolder } from '../home.ts';
import { follow } from './capture/follow.ts';
import { stubFiles } from './client-settings.ts';
import type { SandboxRequest } from './confine/sandbox.ts';
import { planView, rustToolchains } from './confine/view.ts';
import { type AgentAccess, agentEnvironment } from './environment.ts';
import { candidates, screened } from './inherited.ts';
import { homeWithVault, leaseProxy } from './on-demand.ts';
import type { Ending } from './process/protocol.ts';
import { confine, leaveUnconfined, type Stage, type Undo, undoAll } from './stage.ts';
import { serverFolder, type TrustFiles, trustFolder, writeTrustFiles } from './trust-files.ts';

export interface RunRequest {
  /** May be left out if there is only one. */
  readonly agent: string | undefined;
  readonly command: readonly string[];
  readonly confined: boolean;
  readonly read: readonly string[];
  readonly write: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  readonly note: (message: string) => void;
}

/** Runs one command as an agent, and says how it ended. */
export async function runAgent(request: RunRequest): Promise<Ending> {
  const { env, confined, note } = request;
  const undo: Undo = [];
  try {
    const lease = env.STANDIN_URL ? undefined : await leaseProxy(homeWithVault(env), env);
    undo.push(() => lease?.release());
    // The address it listens on, because a public URL may be one that only containers can reach.
    const localUrl = (await lease?.server())?.proxyUrl;
    const inherited = candidates(env, confined);
    const { access, screening, serverPaths } = await callAdmin(env, 'agent.launch', {
      agent: request.agent,
      inherited,
    });
    const route = { proxyUrl: localUrl ?? access.proxyUrl, token: access.token };
    const trust = writeTrustFiles(trustFolder(env), access.caCertificate, env);

    const stage = confined
      ? await confine(sandboxRequest(request, access.agent, trust, serverPaths), route, note, undo)
      : await leaveUnconfined(trust, route, undo);
    const { forwarder, binder } = stage;
    if (binder) await forwarder?.capture(access.hosts);
    if (forwarder) {
      const stopFollowing = follow(async () => {
        // The token stays the one it started with, so that rotating it cuts this command off.
        forwarder.route = { ...route, proxyUrl: (await lease?.server())?.proxyUrl ?? route.proxyUrl };
        if (binder) await forwarder.capture((await callAdmin(env, 'agent.access', { agent: access.agent })).hosts);
      });
      undo.push(stopFollowing);
    }

    if (screening.withheld.length > 0) note(`Not passed on, for holding a secret: ${screening.withheld.join(', ')}`);
    return await stage.supervised.run({
      command: request.command,
      confined,
      env: commandEnvironment(access, screened(inherited, screening), stage, env),
      files: stage.variables.HOME ? stubFiles(access.placeholders, stage.variables.HOME) : {},
    });
  } finally {
    await undoAll(undo);
  }
}

function sandboxRequest(request: RunRequest, agent: string, trust: TrustFiles, serverPaths: string[]): SandboxRequest {
  const agentHome = join(serverFolder(request.env, 'homes'), agent);
  makePrivateFolder(agentHome);
  const view = planView({ ...request, cwd: process.cwd(), serverPaths });
  for (const warning of view.warnings) request.note(warning);
  return { view, trust, agentHome, workshop: serverFolder(request.env, 'sandbox') };
}

function commandEnvironment(
  access: AgentAccess,
  inherited: Record<string, string>,
  { proxyUrl, trust, binder, variables }: Stage,
  env: NodeJS.ProcessEnv,
): Record<string, string> {
  const [rustup] = variables.HOME ? rustToolchains(env, env.HOME || homedir()) : [];
  return {
    ...inherited,
    ...(rustup && { RUSTUP_HOME: rustup }),
    ...variables,
    ...agentEnvironment({ ...access, proxyUrl }, trust, { inherited, captured: binder !== undefined }),
  };
}
