import { spawn } from 'node:child_process';
import { dirname } from 'node:path';
import { onTerminal, SUPERVISOR, Supervised } from '../process/supervised.ts';
import { realPath } from './paths.ts';
import { cannotConfine, type Sandbox, type SandboxRequest } from './sandbox.ts';

const SYSTEM = [
  ...['/System/Library', '/System/Cryptexes', '/System/Volumes/Preboot/Cryptexes', '/Applications/Xcode.app'],
  ...['/Library/Apple', '/Library/Developer', '/Library/Frameworks', '/Library/Java'],
  ...['/private/var/db/dyld', '/private/var/db/timezone', '/private/var/select'],
];

/** Not the keychain's, the resolver's, the clipboard's or Launch Services, which starts programs outside the sandbox. */
const SERVICES = [
  'com.apple.system.opendirectoryd.libinfo',
  'com.apple.system.opendirectoryd.membership',
  'com.apple.system.notification_center',
  'com.apple.system.logger',
  'com.apple.logd',
  'com.apple.bsd.dirhelper',
];

export interface Profile {
  readonly text: string;
  /** Paths go in as parameters, so that no name can be read as part of the profile. */
  readonly parameters: readonly string[];
}

/** Denies by default. Of two rules that match, the later wins. */
export function seatbeltProfile({ view, trust, agentHome }: SandboxRequest, proxyPort: number): Profile {
  const parameters: string[] = [];
  const filter = (kind: string) => (path: string) => `(${kind} (param "P${parameters.push(path) - 1}"))`;
  const [under, exactly, above] = [filter('subpath'), filter('literal'), filter('path-ancestors')];
  const real = (path: string): string => realPath(path) ?? path;
  const rules = [
    '(version 1)',
    '(deny default)',
    '(allow process-exec process-fork pseudo-tty ipc-posix-sem file-read-metadata)',
    '(allow signal process-info* (target same-sandbox))',
    // Not `kern.procargs2`, which gives the environment of the user's other processes.
    '(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os") (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.usrstack64" "kern.version" "vm.loadavg"))',
    `(allow mach-lookup ${SERVICES.map((name) => `(global-name "${name}")`).join(' ')})`,
    '(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))',
    '(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))',
    '(deny file-ioctl (ioctl-command TIOCSTI))',
    `(allow network-outbound (remote tcp "localhost:${proxyPort}"))`,
    `(allow file-read* ${SYSTEM.map(under).join(' ')})`,
    ...view.mounts.flatMap(({ path, writable }) => [
      `(allow file-read* ${under(path)})`,
      `(${writable ? 'allow' : 'deny'} file-write* ${under(path)})`,
    ]),
    // Rules go by name, so a folder above a hidden one must keep its name.
    ...view.mounts.map(({ path }) => `(deny file-write-unlink ${exactly(path)})`),
    ...view.hidden.map((path) => `(deny file-read* file-write* ${under(path)})`),
    `(allow file-read* ${under(real(dirname(trust.bundle)))})`,
    `(allow file-read* file-write* ${under(real(agentHome))})`,
    `(deny file-write-unlink ${exactly(real(agentHome))})`,
    // Resolving a path reads the metadata of each folder on the way, and those two lie in a hidden one.
    `(allow file-read-metadata ${above(real(agentHome))} ${above(real(dirname(trust.bundle)))})`,
  ];
  return { text: rules.join('\n'), parameters: parameters.map((path, index) => `P${index}=${path}`) };
}

/** Starts a macOS sandbox. It shares the host's network, of which it may reach one port. */
export async function openSeatbelt(request: SandboxRequest, proxyPort: number): Promise<Sandbox> {
  const { text, parameters } = seatbeltProfile(request, proxyPort);
  const args = ['-p', text, ...parameters.flatMap((parameter) => ['-D', parameter]), process.execPath, SUPERVISOR];
  const supervised = new Supervised(
    spawn('/usr/bin/sandbox-exec', args, {
      env: {},
      stdio: ['inherit', 'inherit', 'inherit', 'pipe'],
      detached: !onTerminal(),
    }),
  );
  if (!(await supervised.ready)) {
    supervised.close();
    throw cannotConfine('sandbox-exec did not start it.', 'A sandbox cannot be started from inside another.');
  }
  return { supervised, trust: request.trust, variables: { HOME: request.agentHome, TMPDIR: request.agentHome } };
}
