import { invalid } from '../errors.ts';

export interface Service {
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** For launchd, which has no journal. */
  readonly logFile: string;
}

export const LAUNCHD_LABEL = 'dev.standin.serve';

/** Longer than the server's own drain. */
const STOP_SECONDS = 45;
const OPEN_FILES = 65_536;

/** A line break in a path would start a setting of its own. */
function plain(text: string): string {
  if (!/\p{Cc}/u.test(text)) return text;
  throw invalid('unusable_path', `${JSON.stringify(text)} holds a control character.`, 'Use a path without one.');
}

/** systemd expands `%` everywhere. */
const systemdWord = (text: string): string => `"${plain(text).replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;

export function systemdUnit({ command, env }: Service): string {
  return [
    '[Unit]',
    'Description=Standin credential proxy',
    '',
    '[Service]',
    // The colon stops systemd from expanding `$`.
    `ExecStart=:${command.map(systemdWord).join(' ')}`,
    ...Object.entries(env).map(([name, value]) => `Environment=${systemdWord(`${name}=${value}`)}`),
    'Restart=on-failure',
    'RestartSec=2',
    `TimeoutStopSec=${STOP_SECONDS}`,
    `LimitNOFILE=${OPEN_FILES}`,
    '# A core dump would hold the keys.',
    'LimitCORE=0',
    'UMask=0077',
    'NoNewPrivileges=yes',
    '',
    '[Install]',
    'WantedBy=default.target',
    '',
  ].join('\n');
}

const xmlString = (text: string): string =>
  `<string>${plain(text).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')}</string>`;

export function launchdPlist({ command, env, logFile }: Service): string {
  const variables = Object.entries(env).map(([name, value]) => `<key>${name}</key>${xmlString(value)}`);
  const items = (lines: readonly string[]): string => lines.map((line) => `\n    ${line}`).join('');
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${xmlString(LAUNCHD_LABEL)}
  <key>ProgramArguments</key>
  <array>${items(command.map(xmlString))}
  </array>
  <key>EnvironmentVariables</key>
  <dict>${items(variables)}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>${STOP_SECONDS}</integer>
  <key>SoftResourceLimits</key><dict><key>NumberOfFiles</key><integer>${OPEN_FILES}</integer></dict>
  <key>Umask</key><integer>63</integer>
  <key>StandardErrorPath</key>${xmlString(logFile)}
</dict>
</plist>
`;
}
