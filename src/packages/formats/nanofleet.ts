import type { ConfigFormat } from '../model.ts';
import { namesCredential, obstacleOf } from '../names.ts';
import { at, stringsOf } from '../syntax/tree.ts';
import { isLocalProvider, providerLabel, providerOf } from './models.ts';

const UNUSED = "NanoFleet asks for it at deployment, but gives the agent only the model provider's key.";

/** Many things have a `manifest.json`. A pack's names a model, and a plugin's an image. */
export const nanofleetManifest: ConfigFormat = {
  names: /^manifest\.json$/,
  read({ file, tree }, contents) {
    if (!this.names.test(file.name)) return undefined;
    const isPlugin = at(tree, 'image') && at(tree, 'mcpPort');
    const [model] = isPlugin ? [] : stringsOf(at(tree, 'model'));
    const required = at(tree, 'requiredEnvVars');
    if (!isPlugin && !required && !(model && (contents.source.file(`${file.folder}SOUL.md`) || providerOf(model.text))))
      return undefined;
    const provider = model && (providerOf(model.text) ?? 'anthropic');
    const providerKey = `${provider?.toUpperCase()}_API_KEY`;
    if (model && provider && !isLocalProvider(provider))
      contents.ask({
        spot: model,
        key: providerKey,
        variables: [providerKey],
        labels: [providerLabel(provider)],
      });
    for (const spot of stringsOf(required)) {
      // NanoFleet finds its stored keys in any letter case.
      const key = spot.text.toUpperCase();
      if (key === providerKey || !namesCredential(key)) continue;
      contents.ask({ spot, key, variables: [key], obstacle: obstacleOf(key), note: model && UNUSED });
    }
    return isPlugin ? 'nanofleet-plugin' : 'nanofleet-pack';
  },
};
