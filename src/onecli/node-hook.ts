/**
 * MCP's SDK starts a stdio server with a handful of variables, so the server would call its API past the proxy.
 * This module, which every Node process in the container loads, gives such a child the missing variables back.
 * An `env` that names a proxy of its own is left alone. It holds names only: the values are the parent's.
 */
const source = (names: readonly string[]): string => `
import children from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
const names = ${JSON.stringify(names)};
const kept = Object.fromEntries(Object.entries(process.env).filter(([name]) => names.includes(name)));
const lost = (env) => env && !('HTTPS_PROXY' in env || 'https_proxy' in env);
const { spawn } = children;
children.spawn = (...args) => spawn(...args.map((arg) => (lost(arg?.env) ? { ...arg, env: { ...kept, ...arg.env } } : arg)));
syncBuiltinESMExports();`;

/** A `data:` URL, because SDK 0.5 mounts no file for us, and a file that Node could not read would stop it. */
export function nodeOptions(names: readonly string[]): string {
  return `--import=data:text/javascript;base64,${Buffer.from(source([...names, 'NODE_OPTIONS'])).toString('base64')}`;
}
