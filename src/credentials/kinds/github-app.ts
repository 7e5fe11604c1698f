import * as z from 'zod';
import { Plaintext } from '../../redact/plaintext.ts';
import { readJson } from '../../redact/quiet-json.ts';
import { ownUrlSchema } from '../guarded-fetch.ts';
import type { SourceKind } from '../kind.ts';
import { readSigningKey, secretPartOf, signJwt } from '../signing-key.ts';
import { failureOf, quote } from '../source-reply.ts';

/** The most that GitHub accepts. */
const JWT_SECONDS = 600;
const FIX = "Give the .pem file from the app's settings page on standard input.";

const settings = z.strictObject({
  kind: z.literal('github-app'),
  /** `https://HOST/api/v3` on GitHub Enterprise Server. */
  apiUrl: ownUrlSchema.default('https://api.github.com'),
  appId: z.string().regex(/^[\w.]{1,64}$/, "must be the app's ID or its client ID"),
  installationId: z.int().positive(),
  /** Never empty, which GitHub would take to mean all of them. */
  repositories: z
    .array(z.string().regex(/^[\w.-]{1,100}$/, "must be a repository's name, without its owner"))
    .min(1)
    .max(500),
  /** Absent for all that the installation has. */
  permissions: z
    .record(z.string().regex(/^[a-z_]{1,100}$/), z.enum(['read', 'write', 'admin']))
    .refine((given) => Object.keys(given).length > 0, 'must name a permission, or be left out')
    .optional(),
});

const tokenSchema = z.object({ token: z.string().min(1), expires_at: z.iso.datetime({ offset: true }) });
const errorSchema = z.object({ message: z.string() });

/** Installation tokens, narrowed to some of the installation's repositories. */
export const githubApp: SourceKind<z.output<typeof settings>> = {
  settings,
  minted: true,
  secretsIn(material) {
    readSigningKey(material.reveal(), FIX);
    return [secretPartOf(material.reveal())];
  },
  async obtain({ settings: { apiUrl, appId, installationId, repositories, permissions }, material, fetch }) {
    const url = `${apiUrl.replace(/\/$/, '')}/app/installations/${installationId}/access_tokens`;
    const jwt = signJwt(readSigningKey(material.reveal(), FIX), { iss: appId }, JWT_SECONDS);
    const reply = await fetch(url, {
      method: 'POST',
      headers: {
        accept: 'application/vnd.github+json',
        authorization: `Bearer ${jwt}`,
        'content-type': 'application/json',
      },
      body: JSON.stringify({ repositories, permissions }),
    });
    const text = await reply.text();
    if (!reply.ok) {
      const said = quote(readJson(text, errorSchema)?.message ?? '', [jwt]);
      // GitHub's rate limits answer 403 too.
      throw failureOf(url, reply.status, said, reply.headers.has('retry-after') || /rate limit/i.test(said));
    }
    const minted = readJson(text, tokenSchema);
    if (!minted) throw new Error(`${url} gave no installation token`);
    // The expiry is by GitHub's clock.
    const lifetime = Date.parse(minted.expires_at) - (Date.parse(reply.headers.get('date') ?? '') || Date.now());
    return { value: new Plaintext(minted.token), expiresAt: Date.now() + lifetime };
  },
};
