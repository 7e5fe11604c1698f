import { Gauge, Registry } from 'prom-client';
import type { Core } from '../core.ts';

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** Built anew for each scrape, from figures that are kept anyway. */
export async function renderMetrics(core: Core, load: object): Promise<{ type: string; body: string }> {
  const registry = new Registry();
  const gauge = (name: string, help: string, value: number): void =>
    new Gauge({ name, help, registers: [registry] }).set(value);
  for (const [key, value] of Object.entries(load))
    gauge(`standin_proxy_${snakeCase(key)}`, `What agents hold at this moment: ${key}.`, value);
  gauge('standin_secrets', 'Secrets in the vault.', core.vault.state.secret.size);
  gauge('standin_agents', 'Agents in the vault.', core.vault.state.agent.size);
  return { type: registry.contentType, body: await registry.metrics() };
}
