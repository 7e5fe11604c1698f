import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findHome } from '../../home.ts';
import { planView } from '../../launch/confine/view.ts';
import { confine, type Undo, undoAll } from '../../launch/stage.ts';
import { writeTrustFiles } from '../../launch/trust-files.ts';
import { failed, ok, type Verdict } from './finding.ts';

/** Builds a real sandbox, and looks for the vault from inside. */
export async function checkConfinement(env: NodeJS.ProcessEnv): Promise<Verdict> {
  const scratch = mkdtempSync(join(tmpdir(), 'standin-doctor-'));
  const undo: Undo = [() => rmSync(scratch, { recursive: true, force: true })];
  try {
    const [cwd, agentHome] = ['work', 'home'].map((name) => join(scratch, name)) as [string, string];
    for (const folder of [cwd, agentHome]) mkdirSync(folder);
    const { folder, keyFile } = findHome(env);
    const view = planView({ cwd, env, read: [], write: [], serverPaths: [] });
    const trust = writeTrustFiles(join(scratch, 'trust'), '', env);
    const request = { view, trust, agentHome, workshop: join(scratch, 'sandbox') };
    // The probe makes no connection, so it needs no proxy.
    const { supervised } = await confine(request, { proxyUrl: 'http://127.0.0.1:0', token: '' }, () => {}, undo);
    const command = ['/bin/sh', '-c', '! test -r "$1" && ! test -r "$2"', 'sh', join(folder, 'vault.db'), keyFile];
    const { code } = await supervised.run({ command, env: {}, files: {}, confined: true });
    return code === 0
      ? ok('A command ran in the sandbox, and could not read the vault or its key.')
      : failed(
          'A command in the sandbox could read the vault, or did not run.',
          'Run agents in a container; see docs/deploy.md.',
        );
  } finally {
    await undoAll(undo);
  }
}
