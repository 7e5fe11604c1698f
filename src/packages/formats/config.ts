import { destinationOf } from '../addresses.ts';
import type { Contents } from '../model.ts';
import { namesAddress, namesCredential, obstacleOf, stemOf } from '../names.ts';
import { at, stringsOf, type Tree, textAt } from '../syntax/tree.ts';
import { isOff, isServerList, readServers, SERVER_LISTS } from './mcp.ts';
import { readArguments, readHeader, readSetting, readVariables, type Scope } from './settings.ts';

/** What a format knows of the object at a path, beyond what its keys say. */
export type Knowledge = (path: readonly string[], object: Tree) => Scope | undefined;

/** Keys that only group settings, and say nothing of whose they are. */
const GROUPING = /^(\d+|settings|config|default|accounts|auth|webSearch)$/;
/** What is left of `botToken`, `app_token` or `providerBaseUrl`, which belong to the object that they are in. */
const NEUTRAL_STEM = /^(|app|channel|user|client|provider|homeserver|websocket|ws)$/;

/** In keys. A path is repeated in everything that is found under it. */
const LONGEST_PATH = 8;

const ownStemOf = (key: string): string => stemOf(key).replace(NEUTRAL_STEM, '');

const labelAt = (path: readonly string[]): string[] =>
  path.filter((key, index) => !GROUPING.test(key) && path[index - 1] !== 'accounts').slice(-1);

/** The first URL for each owner. */
function addressesIn(object: Tree): Map<string, Scope> {
  const urls = object.entries.filter(([key, { text }]) => text.includes('://') && namesAddress(key));
  return new Map(urls.reverse().map(([key, { text }]) => [ownStemOf(key), destinationOf(text)]));
}

/** A framework's own config, where a credential is known by its key and its service by the keys above it. */
export function readConfig(tree: Tree, contents: Contents, know: Knowledge = () => undefined): void {
  const visit = (object: Tree, path: readonly string[], outer: Scope): void => {
    const addresses = addressesIn(object);
    const scope: Scope = {
      labels: labelAt(path),
      ...addresses.get(''),
      optional: outer.optional || isOff(object),
      ...know(path, object),
    };
    for (const [key, value] of object.entries) {
      const inner = [...path, key];
      const { optional } = scope;
      const setting = (): Scope => {
        const owner = ownStemOf(key);
        // `braveApiKey` is Brave's, whatever object it is in.
        const own = owner ? { optional, labels: [key], ...addresses.get(owner) } : scope;
        return { ...own, key: inner.slice(-LONGEST_PATH).join('.') };
      };
      // Comments, and a map from servers to the names of files.
      if (key.startsWith('_') || key === 'mcp_bearer_token_files') continue;
      if (SERVER_LISTS.test(key) && isServerList(value))
        readServers(value, { optional: optional || isOff(value), server: 'private' }, contents);
      else if (key === 'env' && value.kind === 'map') {
        const variables = [...value.entries, ...(at(value, 'vars')?.entries ?? [])];
        readVariables(variables, { optional, labels: scope.labels }, contents);
      } else if (key === 'args' || (key === 'command' && value.kind === 'list'))
        readArguments(value, { optional }, contents);
      else if (key === 'headers') for (const [name, text] of value.entries) readHeader(name, text, scope, contents);
      else if (namesCredential(key) && textAt(value, 'source') && textAt(value, 'id'))
        readReference(value, setting(), contents);
      else {
        // An empty string is how these files say that a feature is not in use. `auth` and `key` name a mode or a thing.
        for (const item of object.kind === 'list' ? [] : stringsOf(value))
          if (item.text !== '' && !(/^(auth|key)$/.test(key) && item.text.length < 16))
            readSetting(key, item, setting(), contents);
        if (value.entries.length > 0) visit(value, inner, scope);
      }
    }
  };
  visit(tree, [], {});
}

/** OpenClaw's `{ source, id }`, which names a variable or an entry in a store. */
function readReference(reference: Tree, scope: Scope, contents: Contents): void {
  const variables = textAt(reference, 'source') === 'env' ? [textAt(reference, 'id') as string] : [];
  contents.ask({ ...scope, spot: reference, variables, obstacle: obstacleOf(scope.key ?? '') ?? scope.obstacle });
}
