import { posix } from 'node:path';
import { destinationOf } from '../addresses.ts';
import type { ConfigFormat, Contents } from '../model.ts';
import { at, shortened, type Tree, textAt } from '../syntax/tree.ts';
import { isPluginSchema } from './agent-plugin.ts';
import { type Knowledge, readConfig } from './config.ts';
import { isOff } from './mcp.ts';
import { isLocalProvider, providerLabel, providerOf } from './models.ts';
import { headerSlot, readSetting, type Scope } from './settings.ts';

const LONGEST_TOKEN_FILE = 16 * 1024;

/** With an `api_base`, a model's prefix names only the protocol that it speaks. */
function modelScope(model: Tree | undefined): Scope {
  const base = textAt(model, 'api_base');
  const provider = textAt(model, 'provider') ?? providerOf(textAt(model, 'model')) ?? 'openai';
  return base ? { labels: [], ...destinationOf(base) } : { labels: [providerLabel(provider)] };
}

/** `.security.yml` keeps the keys of `config.json`'s models, under `NAME` or `NAME:INDEX`. */
function securityKnowledge(config: Tree | undefined): Knowledge {
  const models = new Map<string, Tree[]>();
  for (const [, model] of at(config, 'model_list')?.entries ?? []) {
    const name = textAt(model, 'model_name') ?? '';
    if (!models.get(name)?.push(model)) models.set(name, [model]);
  }
  return ([section, key]) => {
    if (section !== 'model_list' || key === undefined) return undefined;
    const [, name = key, index = 0] = /^(.*):(\d+)$/.exec(key) ?? [];
    const model = models.get(name)?.[Number(index)];
    return model ? modelScope(model) : { labels: [] };
  };
}

/** Its key may be in `.security.yml`, or it may need none. */
function readKeylessModels(config: Tree, contents: Contents): void {
  for (const [index, spot] of at(config, 'model_list')?.entries ?? []) {
    const scope = modelScope(spot);
    if (['api_key', 'api_keys', 'auth_method'].some((key) => at(spot, key))) continue;
    if (!scope.obstacle && !scope.labels?.some(isLocalProvider))
      contents.ask({ ...scope, spot, key: `model_list.${index}`, optional: true });
  }
}

/** A token file is read only if it lies in the package, as it does when PicoClaw's home is scanned. */
function readTokenFiles(config: Tree, contents: Contents, beside: (name: string) => Tree | undefined): void {
  for (const [id, entry] of at(config, 'plugins', 'entries')?.entries ?? []) {
    const own = at(beside(`plugins/${id}/mcp.json`) ?? beside(`workspace/plugins/${id}/mcp.json`), 'mcpServers');
    const optional = isOff(entry);
    const serverScope = (name: string): Scope => ({
      labels: [shortened(name), id],
      optional,
      ...destinationOf(textAt(at(entry, 'mcp_overrides', name) ?? at(own, name), 'url') ?? ''),
    });
    for (const [name, spot] of at(entry, 'mcp_oauth')?.entries ?? [])
      contents.ask({ ...serverScope(spot.text || name), spot, key: `mcp_oauth.${name}`, oauth: true });
    for (const [name, spot] of at(entry, 'mcp_bearer_token_files')?.entries ?? []) {
      const scope = {
        ...serverScope(name),
        key: `mcp_bearer_token_files.${name}`,
        slot: headerSlot('Authorization', 'Bearer '),
      };
      const file = contents.source.file(posix.join(config.file.folder, 'plugin-data', id, spot.text));
      if (file && file.text.length <= LONGEST_TOKEN_FILE) {
        const text = file.text.trim();
        const start = file.text.indexOf(text);
        readSetting('token', { file, text, start, end: start + text.length }, scope, contents);
      } else contents.ask({ ...scope, spot, note: 'Write the word placeholder into its token file.' });
    }
  }
}

export const picoclawConfig: ConfigFormat = {
  names: /^\.security(\.example)?\.ya?ml$/,
  mark: /"(model_list|channel_list|mcp_overrides|mcp_bearer_token_files|mcp_oauth|restrict_to_workspace)"/,
  read({ file, tree }, contents, beside) {
    if (this.names.test(file.name)) readConfig(tree, contents, securityKnowledge(beside('config.json')));
    else if (
      this.mark?.test(file.text) &&
      ['model_list', 'channel_list', 'plugins', 'agents'].some((key) => at(tree, key))
    ) {
      readConfig(tree, contents, (path, object) => (path[0] === 'model_list' ? modelScope(object) : undefined));
      readTokenFiles(tree, contents, beside);
      readKeylessModels(tree, contents);
    } else return undefined;
    return 'picoclaw-config';
  },
};

/** Hooks, in a file of their own or among the manifest's extensions. `${user_message}` and its like name no key. */
export const pluginExtensions: ConfigFormat = {
  names: /^(plugin|hooks)\.json$/,
  read(document, contents) {
    const { file, tree } = document;
    if (file.name === 'hooks.json') {
      readConfig(tree, contents, () => ({ labels: [] }));
      return file.folder.endsWith('com.sipeed.picoclaw/') ? 'picoclaw-plugin' : 'hooks';
    }
    if (file.name !== 'plugin.json' || !isPluginSchema(document)) return undefined;
    const extensions = at(tree, 'extensions');
    if (extensions) readConfig(extensions, contents, () => ({ labels: [] }));
    return at(extensions, 'com.sipeed.picoclaw') ? 'picoclaw-plugin' : 'agent-plugin';
  },
};
