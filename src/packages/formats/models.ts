/** Providers that frameworks call by another name than the catalog does. */
const ALIASES: Readonly<Record<string, string>> = { google: 'gemini', claude: 'anthropic', grok: 'xai' };

/** They run on the operator's own machine, and take no key. */
export const isLocalProvider = (provider: string): boolean => /^(ollama|lmstudio|vllm|llamacpp|local)$/.test(provider);

export function providerLabel(name: string): string {
  const provider = name
    .slice(0, 64)
    .toLowerCase()
    .replace(/-messages$/, '');
  return Object.hasOwn(ALIASES, provider) ? (ALIASES[provider] as string) : provider;
}

/** `anthropic`, of `anthropic/claude-sonnet-4`. */
export const providerOf = (model: string | undefined): string | undefined =>
  /^([\w.-]{1,64})\//.exec(model ?? '')?.[1]?.toLowerCase();
