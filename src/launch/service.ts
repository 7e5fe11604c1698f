import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { invalid, messageOf } from '../errors.ts';
import { findHome, makePrivateFolder, writeFileAtomically } from '../home.ts';
import { programFile } from '../package-files.ts';
import { shellQuote } from '../shell.ts';
import { LAUNCHD_LABEL, launchdPlist, type Service, systemdUnit } from './service-units.ts';

export interface Unit {
  readonly file: string;
  readonly text: string;
  /** What starts it, now and at each login. */
  readonly start: string;
}

/** Paths, every one. No other variable goes into a unit, since any other could hold a secret. */
const CARRIED = [
  'STANDIN_HOME',
  'STANDIN_MASTER_KEY_FILE',
  'XDG_DATA_HOME',
  'XDG_CONFIG_HOME',
  'SSL_CERT_FILE',
  'NODE_EXTRA_CA_CERTS',
];

/** A user's own service that runs `standin serve` on the vault that this shell uses. */
export function planUnit(serveFlags: readonly string[], env: NodeJS.ProcessEnv, platform = process.platform): Unit {
  if (env.STANDIN_MASTER_KEY !== undefined) {
    throw invalid(
      'secret_in_unit',
      'The master key is in STANDIN_MASTER_KEY, and a unit file is no place for it.',
      'Put it in a file of mode 0600, set STANDIN_MASTER_KEY_FILE to that, and unset STANDIN_MASTER_KEY.',
    );
  }
  if (env.STANDIN_DATABASE_URL !== undefined) {
    throw invalid(
      'secret_in_unit',
      'STANDIN_DATABASE_URL holds a password, and a unit without it would use another vault.',
      'Unset it for this command, and give it to the service in an EnvironmentFile. See docs/deploy.md.',
    );
  }
  if (serveFlags.some((flag) => /:[^\s]*@/.test(flag)))
    throw invalid(
      'secret_in_unit',
      'A flag holds a password, and a unit file is no place for it.',
      'See docs/deploy.md.',
    );

  const service: Service = {
    command: [process.execPath, programFile('standin'), 'serve', ...serveFlags],
    env: Object.fromEntries(CARRIED.flatMap((name) => (env[name] ? [[name, resolve(env[name])]] : []))),
    logFile: join(findHome(env).folder, 'serve.log'),
  };
  const user = env.HOME || homedir();
  if (platform === 'darwin') {
    const file = join(user, 'Library', 'LaunchAgents', `${LAUNCHD_LABEL}.plist`);
    return { file, text: launchdPlist(service), start: `launchctl bootstrap gui/$(id -u) ${shellQuote(file)}` };
  }
  if (platform !== 'linux')
    throw invalid('unsupported_platform', `Standin writes no service for ${platform}.`, 'Start it with: standin serve');
  return {
    file: join(env.XDG_CONFIG_HOME || join(user, '.config'), 'systemd', 'user', 'standin.service'),
    text: systemdUnit(service),
    start: 'systemctl --user daemon-reload && systemctl --user enable --now standin',
  };
}

export function writeUnit({ file, text }: Unit, env: NodeJS.ProcessEnv): void {
  try {
    // launchd opens the log file in it before Standin has run.
    makePrivateFolder(findHome(env).folder);
    mkdirSync(dirname(file), { recursive: true });
    writeFileAtomically(file, text, 0o644);
  } catch (error) {
    throw invalid(
      'folder_unusable',
      `${file} cannot be written: ${messageOf(error)}`,
      'Add --print, and save it yourself.',
    );
  }
}
