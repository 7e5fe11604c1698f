import { lstatSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { invalid } from '../../errors.ts';
import { findHome } from '../../home.ts';
import { packageFile } from '../../package-files.ts';
import { entriesOf, lineage, orNothing, realPath, realPaths, within, withinAny } from './paths.ts';
import { beyondReach, toolPaths } from './tools.ts';

export interface ViewRequest {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly read: readonly string[];
  readonly write: readonly string[];
  /** The server's own vault and key, which this process's environment may not name. */
  readonly serverPaths: readonly string[];
}

/** The files that a confined command sees. Paths are real ones, and each is shown at its own name. */
export interface View {
  readonly cwd: string;
  /** Parents first. The deepest that holds a file decides whether it can be written. */
  readonly mounts: readonly { readonly path: string; readonly writable: boolean }[];
  /** Other names for mounts, such as `/bin`. */
  readonly links: readonly { readonly path: string; readonly target: string }[];
  /** Never shown, whatever mount holds them. */
  readonly hidden: readonly string[];
  /** The folders on PATH that the command cannot write. */
  readonly path: readonly string[];
  readonly warnings: readonly string[];
}

const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc', '/opt', '/nix/store'],
  ...['/sys/devices/system/cpu', '/var/cache/fontconfig'],
];
/** Readable if `standin run` is started by root. */
const SYSTEM_SECRETS = ['/etc/shadow', '/etc/shadow-', '/etc/gshadow', '/etc/gshadow-', '/etc/ssl/private', '/etc/ssh'];
const KEYCHAINS = ['.local/share/keyrings', '.local/share/kwalletd', '.gnome2/keyrings', 'Library/Keychains'];
/** These would bring back the host's processes, terminals or sockets. */
const isOffLimits = (path: string): boolean =>
  ['/', '/run', '/var', '/sys', '/dev'].includes(path) || withinAny(path, ['/proc', '/dev/pts', '/run/standin']);

/** Next time, this code runs outside the sandbox and with the keys. */
const OWN_CODE = ['dist', 'package.json', 'node_modules', 'policies'].map(packageFile);

/** An allow-list: the system and the tools to read, the working folder to write, and what the flags add. */
export function planView(request: ViewRequest): View {
  const { env, cwd: namedCwd } = request;
  const userHome = env.HOME || homedir();
  const secrets = secretPaths(request, userHome);
  const hidden = realPaths([...secrets, ...SYSTEM_SECRETS, ...KEYCHAINS.map((name) => join(userHome, name))]);
  const [read, write] = [request.read, [namedCwd, ...request.write]].map((paths) =>
    paths.map((path) => resolve(namedCwd, path)),
  ) as [string[], string[]];
  for (const path of [...read, ...write]) checkShareable(path, hidden);
  const writable = realPaths(write);
  for (const secret of secrets) checkNotRedirectable(secret, writable);

  const path = beyondReach([...(env.PATH?.split(':') ?? []), join(env.JAVA_HOME ?? '', 'bin')], writable);
  const tools = toolPaths([...path, dirname(process.execPath)], userHome);
  const implied = [...SYSTEM, ...beyondReach([...tools, ...rustToolchains(env, userHome)], writable)];
  const usable = (real: string): boolean => !isOffLimits(real) && !withinAny(real, hidden);
  const shown = realPaths(implied).filter((real) => usable(real) && !withinAny(real, writable));
  const ownCode = realPaths([...OWN_CODE, process.execPath]);
  const readOnly = [
    ...shown.filter((real) => !shown.some((other) => other !== real && within(real, other))),
    ...realPaths(read),
    ...ownCode,
  ];

  const access = new Map([
    ...writable.map((real) => [real, true] as const),
    ...readOnly.map((real) => [real, false] as const),
  ]);
  const isWritable = (real: string): boolean =>
    access.get(lineage(real).findLast((step) => access.has(step)) ?? '') ?? false;
  // A mount point cannot be renamed. Otherwise the agent could move the vault's parent aside and put its own there.
  for (const step of [...hidden, ...ownCode].flatMap((kept) => lineage(dirname(kept))))
    if (isWritable(step)) access.set(step, true);
  const mounts = [...access]
    .filter(([real]) => !hidden.some((secret) => real !== secret && within(real, secret)))
    .map(([real, canWrite]) => ({ path: real, writable: canWrite }))
    .sort((a, b) => a.path.length - b.path.length);

  const mounted = mounts.map((mount) => mount.path);
  const cwd = realPath(namedCwd) as string;
  return {
    cwd,
    mounts,
    links: linksTo([...implied, ...read, ...write], mounted),
    hidden: [...hidden, ...hostSockets(cwd).filter((socket) => !access.has(socket))],
    path,
    warnings: [
      ...(hidden.includes(cwd) ? ["The working folder is Standin's own, so the command sees it empty."] : []),
      ...(withinAny(realPath(userHome) ?? '', writable)
        ? ['The command can write your whole home folder, with its start-up files. Run it from a project folder.']
        : []),
    ],
  };
}

/** This installation's, and the default one's too: with `STANDIN_HOME` set, the user may have both. */
function secretPaths({ env, cwd, serverPaths }: ViewRequest, userHome: string): string[] {
  const usual = [findHome({ ...env, STANDIN_HOME: '' }), findHome({ HOME: userHome })];
  return [
    findHome(env).folder,
    findHome(env).keyFile,
    ...usual.flatMap(({ folder, keyFile }) => [folder, dirname(keyFile), keyFile]),
    ...(env.XDG_DATA_HOME ? ['keyrings', 'kwalletd'].map((name) => join(env.XDG_DATA_HOME as string, name)) : []),
    ...(env.STANDIN_MASTER_KEY_FILE ? [env.STANDIN_MASTER_KEY_FILE] : []),
    ...serverPaths,
  ].map((path) => resolve(cwd, path));
}

function checkShareable(path: string, hidden: readonly string[]): void {
  const real = realPath(path);
  if (real === undefined) throw invalid('mount_missing', `${path} does not exist.`, 'Create it, or correct the path.');
  const secret = hidden.find((folder) => real !== folder && within(real, folder));
  if (!secret && !isOffLimits(real)) return;
  throw invalid(
    'mount_refused',
    `${path} cannot be shared with a confined command: it ${secret ? `lies in ${secret}, which holds keys` : "holds the host's sockets, devices or processes"}.`,
    'Run from a project folder, and give --read and --write narrower paths.',
  );
}

/** A link cannot be pinned with a mount. If the agent replaced it, the operator's next key would go to the agent's vault. */
function checkNotRedirectable(secret: string, writable: readonly string[]): void {
  const real = realPath(secret);
  const link = lineage(secret).find(
    (step) => orNothing(() => lstatSync(step).isSymbolicLink()) && withinAny(realPath(dirname(step)) ?? '', writable),
  );
  if (real === undefined || link === undefined || withinAny(realPath(dirname(link)) ?? '', [real])) return;
  throw invalid(
    'mount_refused',
    `Standin finds ${real} through the link ${link}, which the command could replace.`,
    'Run from another folder, or put the real path in STANDIN_HOME or STANDIN_MASTER_KEY_FILE.',
  );
}

/** `~/.cargo/bin` holds only launchers. */
export function rustToolchains(env: NodeJS.ProcessEnv, userHome: string): string[] {
  return realPaths(env.PATH?.includes('cargo/bin') ? [env.RUSTUP_HOME || join(userHome, '.rustup')] : []);
}

function linksTo(names: readonly string[], mounted: readonly string[]): View['links'] {
  const links = [...new Set(names)].flatMap((path) => {
    const target = realPath(path);
    const isNeeded = target && withinAny(target, mounted) && !withinAny(path, mounted) && !isOffLimits(path);
    return isNeeded && !mounted.some((mount) => within(mount, path)) ? [{ path, target }] : [];
  });
  return links.filter(({ path }) => !links.some((other) => other.path !== path && within(path, other.path)));
}

/** A read-only mount does not stop a connection to a socket in it. The kernel lists them by the name they were bound to. */
function hostSockets(cwd: string): string[] {
  const table = orNothing(() => readFileSync('/proc/net/unix', 'utf8')) ?? '';
  const bound = [...table.matchAll(/^\S+:(?: +\S+){6} ([^@].*)$/gm)].map(([, name]) => resolve(cwd, name as string));
  const nearby = entriesOf(cwd).flatMap((entry) => (entry.isSocket() ? join(cwd, entry.name) : []));
  return realPaths([...new Set([...bound, ...nearby])]).filter((path) => orNothing(() => lstatSync(path).isSocket()));
}
