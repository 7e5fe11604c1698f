import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { makePrivateFolder, writeFileAtomically } from '../../home.ts';
import { shellQuote } from '../../shell.ts';
import { SYSTEM_BUNDLES } from '../../tls/roots.ts';
import { orNothing, realPath, realPaths, withinAny } from './paths.ts';
import type { SandboxRequest } from './sandbox.ts';
import { programsNamed } from './tools.ts';

/** Where Standin's own things are inside a Linux sandbox. */
export const INSIDE = {
  home: '/run/standin/home',
  trust: '/run/standin/trust',
  node: '/run/standin/node',
  preload: '/run/standin/exec-path.cjs',
};

/** Shown read-only at `target`, in place of what the host has there. */
export interface Overlay {
  readonly source: string;
  readonly target: string;
  /** Only a symbolic link to `source`, as the sandbox sees it. */
  readonly link?: true;
}

const JAVA_STORES = ['/etc/ssl/certs/java/cacerts', '/etc/pki/java/cacerts'];

/** Programs start Node again by `process.execPath`, so that must name the launcher and not the binary behind it. */
const PRELOAD = `process.execPath = process.execPath.replace(${JSON.stringify(INSIDE.node)}, '');
process.argv[0] = process.execPath;
if (process.execArgv[0] === ${JSON.stringify(`--require=${INSIDE.preload}`)}) process.execArgv.shift();
`;

/** What makes a client work when it was started with no variables at all: the resolver, the roots and its home. */
export function overlaysFor({ view, trust, workshop }: SandboxRequest): Overlay[] {
  const made = (content: string): string => {
    const file = join(workshop, createHash('sha256').update(content).digest('hex').slice(0, 32));
    if (!existsSync(file)) writeFileAtomically(file, content, 0o500);
    return file;
  };
  const over = (paths: readonly string[], source: string): Overlay[] =>
    realPaths(paths).map((target) => ({ source, target }));
  makePrivateFolder(workshop);

  const javaStores = realPaths(programsNamed('java', view.path)).map((java) =>
    join(java, '../../lib/security/cacerts'),
  );
  const nodes = realPaths([process.execPath, ...programsNamed('node', view.path)]).filter(
    (node) => isNodeBinary(node) && !withinAny(node, view.hidden),
  );
  return [
    ...over(['/etc/resolv.conf'], made('nameserver 127.0.0.1\n')),
    ...over(['/etc/hosts'], made('127.0.0.1 localhost standin\n')),
    ...over(['/etc/nsswitch.conf'], made('passwd: files\ngroup: files\nhosts: files dns\n')),
    ...over(['/etc/passwd'], made(passwd())),
    ...over(SYSTEM_BUNDLES, trust.bundle),
    ...over([...JAVA_STORES, ...javaStores], trust.javaStore),
    { source: dirname(trust.bundle), target: INSIDE.trust },
    { source: made(PRELOAD), target: INSIDE.preload },
    ...nodes.flatMap((node) => [
      { source: made(nodeLauncher(node, join(INSIDE.trust, basename(trust.bundle)))), target: node },
      { source: node, target: INSIDE.node + node },
    ]),
    // Builds with shared libraries look for them beside the binary.
    ...[...new Set(nodes.map((node) => join(node, '../../lib')))].map(
      (lib): Overlay => ({ source: lib, target: INSIDE.node + lib, link: true }),
    ),
  ];
}

/** Version managers put scripts of the same name on PATH. */
function isNodeBinary(file: string): boolean {
  return (
    file === realPath(process.execPath) || (/^node(js)?$/.test(basename(file)) && basename(dirname(file)) === 'bin')
  );
}

/** Node ignores the system's roots, and takes more only from a variable. So in the sandbox a script stands in its place. */
function nodeLauncher(node: string, bundle: string): string {
  // dash drops variables whose names it could not assign.
  return `#!${existsSync('/bin/bash') ? '/bin/bash -p' : '/bin/sh'}
export NODE_EXTRA_CA_CERTS="\${NODE_EXTRA_CA_CERTS:-${bundle}}"
exec ${shellQuote(INSIDE.node + node)} --require=${INSIDE.preload} "$@"
`;
}

/** Java, and any program without HOME, finds its home here. */
function passwd(): string {
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  const users = (orNothing(() => readFileSync('/etc/passwd', 'utf8')) ?? '').split('\n');
  const own = users.find((line) => line.split(':')[2] === String(uid));
  const entry = `${own?.split(':')[0] ?? 'agent'}:x:${uid}:${gid}::${INSIDE.home}:/bin/sh`;
  return [entry, ...users.filter((line) => line !== own)].join('\n');
}
