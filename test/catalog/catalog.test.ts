import { expect, test } from 'vitest';
import { applySettings, initialSettings } from '../../src/admin/secret-settings.ts';
import { mintsAt, SERVICES, TOKEN_PATTERNS } from '../../src/catalog/catalog.ts';
import { parsePlaceholder, placeholderFor } from '../../src/inject/placeholders.ts';
import { isReservedVariable } from '../../src/launch/environment.ts';
import { Redactor } from '../../src/redact/redactor.ts';

const services = [...SERVICES.values()];

test.each(services)(
  '$id can be connected by its name alone',
  ({ id, hosts, companions, env, overrides, tokenPatterns }) => {
    expect(applySettings(initialSettings(id, undefined), {}).hosts).toEqual(hosts);
    expect(companions.filter((host) => hosts.includes(host))).toEqual([]);
    expect(overrides.filter(({ host }) => host && !hosts.includes(host))).toEqual([]);
    expect(env.filter(isReservedVariable)).toEqual([]);
    for (const pattern of tokenPatterns) expect(pattern, 'has bounded counts').not.toMatch(/,\}/);
  },
);

test.each(services)('the placeholder of $id names its secret, fits in a URL and is not masked', (service) => {
  for (const secret of [service.id, 'my.placeholder-2', 'x'.repeat(64)]) {
    const placeholder = placeholderFor(secret, service.placeholderPrefix);
    expect(parsePlaceholder(placeholder)).toEqual({ kind: 'named', secret });
    expect(encodeURI(placeholder)).toBe(placeholder);
    const line = `Authorization: Bearer ${placeholder}`;
    expect(new Redactor(TOKEN_PATTERNS).mask(line)).toBe(line);
  }
});

test.each([
  ['api.github.com', '/app/installations/1/access_tokens', true],
  ['api.github.com', '/repos/a/b/keys', true],
  ['api.github.com', '/repos/a/b/issues', false],
  ['api.openai.com', '/v1/realtime/client_secrets', true],
  ['api.openai.com', '/v1/responses', false],
  ['api.anthropic.com', '/v1/oauth/token', true],
  ['api.anthropic.com', '/v1/messages', false],
  ['slack.com', '/api/oauth.v2.access', true],
  ['slack.com', '/api/chat.postMessage', false],
  ['api.telegram.org', '/botplaceholder/getmanagedbottoken', true],
  ['api.telegram.org', '/botplaceholder/getMe', false],
])('%s%s issues a credential: %s', (host, path, expected) => {
  expect(mintsAt({ host, port: 443 }, []).some((mint) => mint.path.touches([path]))).toBe(expected);
});
