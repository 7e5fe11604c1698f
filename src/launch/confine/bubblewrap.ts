import { spawn, spawnSync } from 'node:child_process';
import type { Socket } from 'node:net';
import { programFile } from '../../package-files.ts';
import { remoteBinder } from '../capture/remote-binder.ts';
import { RELAYED_SIGNALS } from '../process/protocol.ts';
import { onTerminal, SUPERVISOR, Supervised } from '../process/supervised.ts';
import { trustFilesIn } from '../trust-files.ts';
import { INSIDE, overlaysFor } from './overlays.ts';
import { isFolder, realPath, within, withinAny } from './paths.ts';
import { cannotConfine, type Sandbox, type SandboxRequest } from './sandbox.ts';
import { seccompFilter } from './seccomp.ts';
import { programsNamed } from './tools.ts';

/**
 * The outer layer is an empty network, and the right to bind low ports in it. SETFCAP lets the inner layer map its
 * user. The host's files are still there, for the inner layer to choose from.
 */
const NETWORK_LAYER = [
  ...['--unshare-user', '--unshare-net', '--uid', '0', '--gid', '0', '--die-with-parent', '--dev-bind', '/', '/'],
  ...['--cap-drop', 'ALL', '--cap-add', 'CAP_NET_BIND_SERVICE', '--cap-add', 'CAP_SETFCAP'],
];

/** The inner layer is the command's. Its own user namespace leaves it no right over the network or the mounts. */
const commandLayer = (): string[] => [
  ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try', '--die-with-parent'],
  ...['--uid', String(process.getuid?.()), '--gid', String(process.getgid?.()), '--cap-drop', 'ALL'],
];

/** bubblewrap would die of the Ctrl-C that is meant for the command, and take the command with it. */
const IGNORE_SIGNALS = `trap '' ${RELAYED_SIGNALS.map((name) => name.slice(3)).join(' ')}; exec "$@"`;

/** Descriptor 3 is the supervisor's, 4 the binder's and 5 the seccomp filter. Neither side gets the other's. */
const START_BOTH = '"$1" "$2" >/dev/null 2>&1 3>&- 5>&- & shift 2; exec "$@" 4>&-';

/** Starts a Linux sandbox, with the supervisor waiting in it. */
export async function openBubblewrap(request: SandboxRequest): Promise<Required<Sandbox>> {
  // npm puts the `node_modules/.bin` of every parent folder on PATH, and an agent may have worked in one.
  const [bwrap] = programsNamed('bwrap', request.view.path).filter((path) => !path.includes('/node_modules/'));
  if (!bwrap)
    throw cannotConfine('bubblewrap (bwrap) is not on PATH.', 'Install it, such as with: sudo apt install bubblewrap.');
  const filter = seccompFilter();
  if (!filter) throw cannotConfine(`there is no system call filter for ${process.arch}.`, 'Use a container.');

  const inner = [bwrap, ...commandLayer(), '--clearenv', '--hostname', 'standin', '--seccomp', '5'];
  const supervisor = [INSIDE.node + realPath(process.execPath), SUPERVISOR];
  const both = ['/bin/sh', '-c', START_BOTH, 'sh', process.execPath, programFile('sandbox-binder')];
  const command = [bwrap, ...NETWORK_LAYER, ...both, ...inner, ...mountArguments(request), '--', ...supervisor];
  const child = spawn('/bin/sh', ['-c', IGNORE_SIGNALS, 'sh', ...command], {
    // The sandbox's first process is bubblewrap, and its environment can be read from inside.
    env: {},
    stdio: ['inherit', 'inherit', 'inherit', 'pipe', 'ipc', 'pipe'],
    // A process can signal its whole group, even across a PID namespace. Only job control is worth that.
    detached: !onTerminal(),
  });
  ((child.stdio as unknown[])[5] as Socket).on('error', () => {}).end(filter);
  const [supervised, binder] = [new Supervised(child), remoteBinder(child)];
  if (!(await supervised.ready)) {
    supervised.close();
    throw diagnose(bwrap);
  }
  const trust = trustFilesIn(INSIDE.trust);
  return { supervised, binder, trust, variables: { HOME: INSIDE.home, XDG_RUNTIME_DIR: '/run/user' } };
}

/** Later mounts lie on top of earlier ones, so the covers come after everything that the host supplies. */
function mountArguments(request: SandboxRequest): string[] {
  const { cwd, mounts, links, hidden } = request.view;
  const mounted = mounts.map(({ path }) => path);
  const covered = hidden.filter(
    (path) => withinAny(path, mounted) && !hidden.some((other) => other !== path && within(path, other)),
  );
  return [
    ...['--dev', '/dev', '--proc', '/proc', '--tmpfs', '/run', '--perms', '0700', '--dir', '/run/user'],
    ...['/tmp', '/var/tmp'].flatMap((folder) => ['--perms', '1777', '--tmpfs', folder]),
    ...mounts.flatMap(({ path, writable }) => [writable ? '--bind' : '--ro-bind', path, path]),
    ...links.flatMap(({ path, target }) => ['--symlink', target, path]),
    ...overlaysFor(request).flatMap(({ source, target, link }) => [link ? '--symlink' : '--ro-bind', source, target]),
    ...covered.flatMap((path) =>
      isFolder(path) ? ['--tmpfs', path, '--remount-ro', path] : ['--ro-bind', '/dev/null', path],
    ),
    ...['--bind', request.agentHome, INSIDE.home, '--remount-ro', '/', '--chdir', cwd],
  ];
}

/** bubblewrap has printed its reason already. Trying the layers with no mounts tells which fix goes with it. */
function diagnose(bwrap: string): Error {
  const bare = [
    ...NETWORK_LAYER,
    bwrap,
    ...commandLayer(),
    '--dev-bind',
    '/',
    '/',
    '--proc',
    '/proc',
    '/bin/sh',
    '-c',
    ':',
  ];
  const { status, stderr } = spawnSync(bwrap, bare, { env: {}, encoding: 'utf8' });
  if (status === 0) return cannotConfine('its mounts could not be made.', 'Check the path that bwrap names above.');
  return cannotConfine(
    `bubblewrap may not make namespaces here (${stderr?.trim().split('\n')[0] || 'it gave no reason'}).`,
    'Allow unprivileged user namespaces, as docs/run.md shows. In a container, use `standin sidecar`.',
  );
}
