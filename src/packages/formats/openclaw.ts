import type { ConfigFormat } from '../model.ts';
import { at, stringsOf, textAt } from '../syntax/tree.ts';
import { type Knowledge, readConfig } from './config.ts';
import { isLocalProvider, providerLabel, providerOf } from './models.ts';

/** `providerAuthToken` is for `providerBaseUrl`, or else for Anthropic. */
const knowledge: Knowledge = (path, object) => {
  if (path.length === 0)
    return { labels: at(object, 'providerAuthToken') && !textAt(object, 'providerBaseUrl') ? ['anthropic'] : [] };
  if (path.at(-2) !== 'providers') return undefined;
  return { labels: [providerLabel(path.at(-1) as string)] };
};

/** jsclaw follows OpenClaw's layout, and adds a few keys at the top. */
export const openclawConfig: ConfigFormat = {
  names: /^(openclaw|jsclaw|clawdbot|moltbot)([._-][\w.-]*)?\.json[c5]?(\.example)?$/,
  mark: /\b(providerAuthToken|gatewayToken|botToken|dmPolicy|groupPolicy)["']?\s{0,8}:/,
  read({ file, tree }, contents) {
    const jsclaw = file.name.startsWith('jsclaw') || at(tree, 'providerAuthToken') || at(tree, 'gatewayToken');
    // OpenClaw's plugin manifest describes settings, and holds none.
    if (at(tree, 'configSchema') || !(jsclaw || this.names.test(file.name) || at(tree, 'channels'))) return undefined;
    readConfig(tree, contents, knowledge);
    const model = at(tree, 'agents', 'defaults', 'model') ?? at(tree, 'agent', 'model') ?? at(tree, 'model');
    for (const spot of [model, at(model, 'primary'), at(model, 'fallbacks')].flatMap(stringsOf)) {
      const provider = providerOf(spot.text);
      if (!provider || isLocalProvider(provider) || at(tree, 'models', 'providers', provider)) continue;
      // Optional, since the framework may have a sign-in of its own for it.
      contents.ask({ spot, key: 'model', labels: [providerLabel(provider)], optional: true });
    }
    return jsclaw ? 'jsclaw-config' : 'openclaw-config';
  },
};
