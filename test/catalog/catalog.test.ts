import { expect, test } from 'vitest';
import { applySettings, initialSettings } from '../../src/admin/secret-settings.ts';
import { mintsAt, SERVICES, servicesAt, TOKEN_PATTERNS } from '../../src/catalog/catalog.ts';
import { parsePlaceholder, placeholderFor } from '../../src/inject/placeholders.ts';
import { isReservedVariable } from '../../src/launch/environment.ts';
import { PathPattern } from '../../src/policy/path-pattern.ts';
import { readingsOf } from '../../src/policy/path-readings.ts';
import { Redactor } from '../../src/redact/redactor.ts';

const services = [...SERVICES.values()];

const issuesCredential = (method: string, { hostname, pathname }: URL): boolean =>
  mintsAt({ host: hostname, port: 443 }, []).some(
    ({ methods, path }) => (methods?.includes(method) ?? true) && path.touches(readingsOf(pathname) ?? []),
  );

test.each(services)(
  '$id can be connected by its name alone',
  ({ id, hosts, companions, env, overrides, tokenPatterns }) => {
    expect(applySettings(initialSettings({ service: new Map() }, id, undefined), {}).hosts).toEqual(hosts);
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

test.each(services.flatMap(({ id, check }) => (check ? { id, ...check } : [])))(
  'the check of $id goes to one of its hosts and would not be refused',
  ({ id, url, method = 'GET' }) => {
    expect(servicesAt(new URL(url).hostname).map((service) => service.id)).toContain(id);
    expect(issuesCredential(method, new URL(url))).toBe(false);
  },
);

test.each([
  ['POST', 'api.github.com/app/installations/1/access_tokens', true],
  ['POST', 'api.github.com/repos/a/b/keys', true],
  ['POST', 'api.github.com/repos/a/b/issues', false],
  ['POST', 'api.openai.com/v1/realtime/client_secrets', true],
  ['POST', 'api.openai.com/v1/responses', false],
  ['POST', 'api.anthropic.com/v1/oauth/token', true],
  ['POST', 'api.anthropic.com/v1/messages', false],
  ['POST', 'slack.com/api/oauth.v2.access', true],
  ['POST', 'slack.com/api/chat.postMessage', false],
  ['GET', 'api.telegram.org/botplaceholder/getmanagedbottoken', true],
  ['GET', 'api.telegram.org/botplaceholder/getMe', false],
  ['POST', 'generativelanguage.googleapis.com/v1alpha/auth_tokens', true],
  ['POST', 'generativelanguage.googleapis.com/v1beta/models/m:generateContent', false],
  ['POST', 'openrouter.ai/api/v1/keys', true],
  ['POST', 'openrouter.ai/api/v1/chat/completions', false],
  ['GET', 'huggingface.co/api/models/a/b/xet-read-token/main', false],
  ['GET', 'api.apify.com/v2/users/me', true],
  ['POST', 'gitlab.com/api/v4/personal_access_tokens/self/rotate', true],
  ['POST', 'gitlab.com/api/v4/projects/a%2Fb/access_tokens', true],
  ['POST', 'gitlab.com/api/v4/projects/1/access_tokens.json', true],
  ['GET', 'gitlab.com/api/v4/projects/1/access_tokens', false],
  ['GET', 'gitlab.com/api/v4/projects/1/variables/KEY', true],
  ['POST', 'gitlab.com/api/v4/projects/1/repository/files/app%2Faccess_tokens.rb', false],
  ['POST', 'discord.com/api/v10/channels/1/webhooks', true],
  ['POST', 'discord.com/api/channels/1/webhooks', true],
  ['GET', 'discord.com/api/v10/webhooks/1/token/messages/@original', false],
  ['GET', 'api.twilio.com/2010-04-01/Accounts/AC1.json', true],
  ['POST', 'api.twilio.com/2010-04-01/Accounts/AC1/Keys.json', true],
  ['POST', 'api.twilio.com/2010-04-01/Accounts/AC1/Messages.json', false],
  ['POST', 'api.stripe.com/v1/ephemeral_keys', true],
  ['POST', 'api.stripe.com/v1/payment_intents', false],
  ['POST', 'api.pulumi.com/api/user/tokens', true],
  ['POST', 'api.pulumi.com/api/esc/environments/org/project/env/open', true],
  ['POST', 'api.pulumi.com/api/stacks/org/project/stack/update/1', false],
])('%s %s issues a credential: %s', (method, target, expected) => {
  expect(issuesCredential(method, new URL(`https://${target}`))).toBe(expected);
});

test.each([
  ['gsk_', 52],
  ['pplx-', 48],
  ['tvly-dev-', 32],
  ['apify_api_', 36],
  ['ctx7sk-', 36],
  ['gldt-', 20],
  ['ntn_', 46],
  ['sntryu_', 64],
  ['whsec_', 32],
  ['pul-', 40],
])('a token that starts with %s is masked, and a name that does is not', (prefix, length) => {
  const redactor = new Redactor(TOKEN_PATTERNS);
  expect(redactor.mask(`saw ${prefix}${'x'.repeat(length)} here`)).toBe('saw ****xxxx here');
  expect(redactor.mask(`saw ${prefix}example here`)).toBe(`saw ${prefix}example here`);
});

test.each([
  ['/api/stacks/org/project/stack/update/1/checkpoint', true],
  ['/api/stacks/org/project/stack/update/1/events/batch', true],
  ['/api/stacks/org/project/stack/update/1', false],
  ['/api/stacks/org/project/stack/import', false],
  ['/api/user', false],
])("Pulumi's own update token may go to %s: %s", (path, expected) => {
  const passing = initialSettings({ service: new Map() }, 'pulumi', undefined).overrides.filter(
    ({ foreign }) => foreign === 'pass',
  );
  expect(passing.some((override) => new PathPattern(override.path ?? '/*').covers([path]))).toBe(expected);
});

test.each([
  ['/calendar/v3/users/me/calendarList', ['google-calendar']],
  ['/upload/drive/v3/files', ['google-drive']],
  ['/storage/v1/b', []],
])("%s on Google's shared host belongs to %j", (path, expected) => {
  const owners = servicesAt('www.googleapis.com').filter(({ id }) =>
    initialSettings({ service: new Map() }, id, undefined).paths.some((pattern) =>
      new PathPattern(pattern).covers([path]),
    ),
  );
  expect(owners.map(({ id }) => id)).toEqual(expected);
});
