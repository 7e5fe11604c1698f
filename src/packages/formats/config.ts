import { destinationOf } from '../addresses.ts';
import type { Contents } from '../model.ts';
import { namesAddress, namesCredential, obstacleOf } from '../names.ts';
import { at, stringsOf, type Tree, textAt } from '../syntax/tree.ts';
import { isOff, isServerList, readServers, SERVER_LISTS } from './mcp.ts';
import { readArguments, readHeader, readSetting, readVariables, type Scope } from './settings.ts';

/** What a format knows of the object at a path, beyond what its keys say. */
export type Knowledge = (path: readonly string[], object: Tree) => Scope | undefined;

function addressIn(object: Tree): Scope | undefined {
  const addresses = object.entries.filter(([key]) => namesAddress(key)).map(([, { text }]) => text);
  return addresses
    .filter((text) => text.includes('://'))
    .map(destinationOf)
    .find(({ hosts }) => hosts);
}

/** A framework's own config, where a credential is known by its key and its service by the keys above it. */
export function readConfig(tree: Tree, contents: Contents, know: Knowledge = () => undefined): void {
  const visit = (object: Tree, path: readonly string[], outer: Scope): void => {
    const address = addressIn(object);
    const scope: Scope = {
      labels: path.filter((key) => !/^(\d+|settings|config|default|accounts|auth)$/.test(key)).reverse(),
      ...address,
      optional: outer.optional || isOff(object),
      ...know(path, object),
    };
    for (const [key, value] of object.entries) {
      const inner = [...path, key];
      const { optional } = scope;
      const setting = (): Scope => ({ ...scope, key: inner.join('.') });
      // Comments, and a map from servers to the names of files.
      if (key.startsWith('_') || key === 'mcp_bearer_token_files') continue;
      if (SERVER_LISTS.test(key) && isServerList(value))
        readServers(value, { optional: optional || isOff(value), server: 'private' }, contents);
      else if (key === 'env' && value.kind === 'map') {
        const variables = [...value.entries, ...(at(value, 'vars')?.entries ?? [])];
        readVariables(variables, { optional, labels: scope.labels?.slice(0, 1) }, contents);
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
