import { spawn } from 'node:child_process';
import { operatorEnvironment } from '../credentials/operator-environment.ts';

/** Only for a person at a desktop. The address is printed in any case. */
export function openBrowser(page: string, env: NodeJS.ProcessEnv): void {
  const opener = process.platform === 'darwin' ? 'open' : (env.DISPLAY || env.WAYLAND_DISPLAY) && 'xdg-open';
  if (!opener || !process.stderr.isTTY) return;
  spawn(opener, [page], { env: operatorEnvironment(env), stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
