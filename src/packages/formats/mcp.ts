import { servicesAt } from '../../catalog/catalog.ts';
import { destinationOf } from '../addresses.ts';
import type { ConfigFormat, Contents } from '../model.ts';
import { namesCredential } from '../names.ts';
import { at, shortened, stringsOf, type Tree, textAt } from '../syntax/tree.ts';
import { layoutOf } from './agent-plugin.ts';
import { readArguments, readHeader, readSetting, readUrl, readVariables, type Scope } from './settings.ts';

const URL_KEYS = ['url', 'serverUrl', 'httpUrl', 'baseUrl'];
export const SERVER_LISTS = /^(mcpServers|mcp_servers|servers|context_servers|mcp_overrides|mcp)$/;

const isServer = (tree: Tree): boolean => ['command', 'env', 'headers', ...URL_KEYS].some((key) => at(tree, key));

export const isServerList = (tree: Tree): boolean => tree.entries.some(([, server]) => isServer(server));

export const isOff = (tree: Tree): boolean =>
  at(tree, 'enabled')?.text === 'false' || at(tree, 'disabled')?.text === 'true';

/** Its own URL, or the one that it gives to a bridge such as `mcp-remote`. */
function urlOf(server: Tree): Tree | undefined {
  const words = stringsOf(at(server, 'args'));
  const bridge = words.findIndex(({ text }) => /^(mcp-remote|mcp-proxy|supergateway)(@|$)/.test(text));
  const bridged = bridge < 0 ? undefined : words.slice(bridge).find(({ text }) => /^https?:\/\//i.test(text));
  return URL_KEYS.flatMap((key) => stringsOf(at(server, key)))[0] ?? bridged;
}

function readServer(name: string, server: Tree, outer: Scope, contents: Contents): void {
  const url = urlOf(server);
  const asked = contents.asks.length;
  const own = { labels: [name], optional: outer.optional || isOff(server) };
  const remote = { ...own, ...(url && destinationOf(url.text)) };
  if (url) contents.urls.push(url);
  for (const [key, value] of server.entries) {
    if (key === 'args' || key === 'command') readArguments(value, remote, contents);
    else if (URL_KEYS.includes(key)) readUrl(value, own, contents);
    else if (key === 'env' || key === 'environment') readVariables(value.entries, { ...outer, ...own }, contents);
    else if (key === 'headers')
      for (const [header, text] of value.entries) readHeader(header, text, { ...outer, ...remote }, contents);
    else if (key === 'auth' || key === 'oauth')
      for (const [field, text] of value.entries) readSetting(field, text, remote, contents);
    else if (value.kind === 'string' && namesCredential(key)) readSetting(key, value, remote, contents);
  }
  // `docker run -e NAME` passes on a variable that the operator has set.
  const words = stringsOf(at(server, 'args'));
  const set = new Set(at(server, 'env')?.entries.map(([key]) => key));
  for (const [index, spot] of words.entries()) {
    const passed = /^(-e|--env)$/.test(words[index - 1]?.text ?? '') && /^\w+$/.test(spot.text) && !set.has(spot.text);
    if (passed && namesCredential(spot.text)) contents.ask({ ...own, spot, key: spot.text, variables: [spot.text] });
  }
  // The proxy adds a key by host, so a known service's server may want one though its entry shows none.
  if (url && contents.asks.length === asked && remote.hosts?.some((host) => servicesAt(host).length > 0))
    contents.ask({ ...remote, spot: url, key: 'url', optional: true });
}

export function readServers(list: Tree, scope: Scope, contents: Contents): void {
  for (const [key, server] of list.entries)
    readServer(list.kind === 'list' ? shortened(textAt(server, 'name') ?? '') : key, server, scope, contents);
}

/** Clients nest their lists differently: by project, under `mcp`, or beside other settings. */
function listsIn(tree: Tree): Tree[] {
  return tree.entries.flatMap(([key, value]) => {
    if (SERVER_LISTS.test(key) && isServerList(value)) return key === 'servers' && value.kind === 'list' ? [] : [value];
    return listsIn(value);
  });
}

const MCP_FILE = /^\.?mcp([._-][\w.-]*)?\.json[c5]?$|^claude_desktop_config.*\.json$/;

export const mcpConfig: ConfigFormat = {
  names: MCP_FILE,
  mark: /\b(mcpServers|mcp_servers|context_servers|mcp)["']?\s{0,8}:\s{0,64}\{/,
  read(document, contents) {
    const { file, tree } = document;
    const lists = listsIn(tree);
    if (lists.length === 0 && MCP_FILE.test(file.name) && isServerList(tree)) lists.push(tree);
    if (lists.length === 0) return undefined;
    const layout = layoutOf(document, contents);
    const portable = /^\.?mcp\.json$/.test(file.name) && at(tree, 'servers') === undefined;
    for (const list of lists)
      readServers(list, { server: layout ? 'plugin' : portable ? 'portable' : 'private' }, contents);
    // Claude Code's settings hold variables of their own beside the servers.
    if (lists[0] !== tree) readVariables(at(tree, 'env')?.entries ?? [], {}, contents);
    return layout ?? 'mcp-config';
  },
};
