import * as z from 'zod';
import { invalid } from '../../errors.ts';
import { Plaintext, toText } from '../../redact/plaintext.ts';
import { readJson, requireJson } from '../../redact/quiet-json.ts';
import { ownUrlSchema } from '../guarded-fetch.ts';
import { type Errand, rejectedBySource, type SourceKind } from '../kind.ts';
import { failureOf, quote } from '../source-reply.ts';
import { cacheSecondsSchema, storedValue } from './stored-value.ts';

/** A `..` would lead out of the mount, to any other part of Vault's API. */
const pathSchema = z
  .string()
  .max(1024)
  .refine((path) => path.split('/').every((step) => !/^\.{0,2}$/.test(step)), 'must be names with a / between them');

const settings = z.strictObject({
  kind: z.literal('vault'),
  url: ownUrlSchema,
  namespace: z
    .string()
    .regex(/^[!-~]{1,256}$/, 'must be a namespace, such as team/ci')
    .optional(),
  mount: pathSchema.default('secret'),
  kvVersion: z.literal([1, 2]).default(2),
  path: pathSchema,
  field: z.string().min(1).max(256),
  /** Where AppRole is enabled, if not at `approle`. */
  appRoleMount: pathSchema.optional(),
  cacheSeconds: cacheSecondsSchema,
});

type Settings = z.output<typeof settings>;

const appRoleSchema = z.object({ role_id: z.string().min(1), secret_id: z.string().min(1) });
const loginSchema = z.object({ auth: z.object({ client_token: z.string().regex(/^[!-~]+$/) }) });
const errorSchema = z.object({ errors: z.array(z.string()) });
const versionOneSchema = z.object({ data: z.record(z.string(), z.unknown()) });
const versionTwoSchema = z.object({ data: versionOneSchema }).transform(({ data }) => data);

/** A token, or AppRole credentials. */
function readLogin(material: Plaintext): string | z.output<typeof appRoleSchema> {
  const text = toText(material.reveal());
  if (/^[\w.+/=-]+$/.test(text)) return text;
  const fix = 'Give the token alone, or {"role_id": "...", "secret_id": "..."}.';
  const role = text.includes('{') && appRoleSchema.safeParse(requireJson(text, 'The AppRole', fix)).data;
  if (role) return role;
  throw invalid('invalid_value', 'That is neither a Vault token nor AppRole credentials.', fix);
}

/** The text of a successful reply. With a body it is a POST. */
async function ask(errand: Errand<Settings>, path: string, token?: string, body?: object): Promise<string> {
  const { url: base, namespace } = errand.settings;
  const url = `${base.replace(/\/$/, '')}/v1/${path.split('/').map(encodeURIComponent).join('/')}`;
  const reply = await errand.fetch(url, {
    method: body ? 'POST' : 'GET',
    headers: {
      // Vault Proxy can be set to refuse requests without it.
      'x-vault-request': 'true',
      ...(token && { 'x-vault-token': token }),
      ...(namespace && { 'x-vault-namespace': namespace }),
    },
    body: body && JSON.stringify(body),
  });
  const text = await reply.text();
  if (reply.ok) return text;
  const said = readJson(text, errorSchema)?.errors.join('; ') ?? '';
  throw failureOf(url, reply.status, quote(said, token ? [token] : Object.values(body ?? {})));
}

async function readField(errand: Errand<Settings>, token: string): Promise<string> {
  const { url, mount, kvVersion, path, field } = errand.settings;
  const text = await ask(errand, kvVersion === 2 ? `${mount}/data/${path}` : `${mount}/${path}`, token);
  const entry = readJson(text, kvVersion === 2 ? versionTwoSchema : versionOneSchema);
  if (!entry) throw new Error(`${url} did not answer like a KV version ${kvVersion} engine`);
  const value = entry.data[field];
  if (typeof value !== 'string') throw rejectedBySource(`${mount}/${path} has no text in a field "${field}"`);
  return value;
}

async function readAsRole(errand: Errand<Settings>, role: object): Promise<string> {
  const { url, appRoleMount = 'approle' } = errand.settings;
  const token = readJson(await ask(errand, `auth/${appRoleMount}/login`, undefined, role), loginSchema)?.auth
    .client_token;
  if (!token) throw new Error(`${url} gave no token for the AppRole`);
  try {
    return await readField(errand, token);
  } finally {
    // Or each read would leave a live token behind. Batch tokens cannot be revoked, and need not be.
    await ask(errand, 'auth/token/revoke-self', token, {}).catch(() => {});
  }
}

/** One field of an entry in a KV engine of HashiCorp Vault or OpenBao. */
export const vault: SourceKind<Settings> = {
  settings,
  secretsIn(material) {
    const login = readLogin(material);
    return [typeof login === 'string' ? material : new Plaintext(login.secret_id)];
  },
  async obtain(errand) {
    const login = readLogin(errand.material);
    const value = await (typeof login === 'string' ? readField(errand, login) : readAsRole(errand, login));
    return storedValue(Buffer.from(value), errand.settings.cacheSeconds);
  },
};
