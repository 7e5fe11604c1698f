import * as z from 'zod';
import { invalid } from '../../errors.ts';
import { toText } from '../../redact/plaintext.ts';
import { requireJson } from '../../redact/quiet-json.ts';
import { ownUrlSchema } from '../guarded-fetch.ts';
import { rejectedBySource, type SourceKind } from '../kind.ts';
import { IssuerReply } from '../oauth/issuer-reply.ts';
import { readSigningKey, secretPartOf, signJwt } from '../signing-key.ts';

const GOOGLE_TOKEN_URL = 'https://oauth2.googleapis.com/token';
const ASSERTION_SECONDS = 600;
const FIX = "Give the JSON file from the service account's Keys page on standard input.";

const settings = z.strictObject({
  kind: z.literal('google-service-account'),
  /** Never the key file's `token_uri`: a rotation must not change where Standin calls. */
  tokenUrl: ownUrlSchema.default(GOOGLE_TOKEN_URL),
  scopes: z
    .array(z.string().regex(/^[!-~]{1,256}$/, 'a scope has no spaces'))
    .min(1)
    .max(256),
  /** The user to act as, under domain-wide delegation. */
  subject: z.string().min(1).max(256).optional(),
});

const keyFileSchema = z.object({
  client_email: z.string().min(1),
  private_key: z.string(),
  private_key_id: z.string().optional(),
});

function readKeyFile(text: string): z.output<typeof keyFileSchema> {
  const file = keyFileSchema.safeParse(requireJson(text, 'The service account key', FIX)).data;
  if (file) return file;
  throw invalid('invalid_value', 'A service account key is JSON with client_email and private_key.', FIX);
}

/** Google's private and regional endpoints want the public one named. Any other gets nothing it could replay there. */
const audienceOf = (tokenUrl: string): string =>
  new URL(tokenUrl).hostname.endsWith('.googleapis.com') ? GOOGLE_TOKEN_URL : tokenUrl;

/** Access tokens for a signed assertion (RFC 7523). */
export const googleServiceAccount: SourceKind<z.output<typeof settings>> = {
  settings,
  minted: true,
  tokenUrl: ({ tokenUrl }) => tokenUrl,
  secretsIn(material) {
    const pem = readKeyFile(toText(material.reveal())).private_key;
    readSigningKey(pem, FIX);
    return [secretPartOf(pem)];
  },
  async obtain({ settings: { tokenUrl, scopes, subject }, material, fetch }) {
    const file = readKeyFile(toText(material.reveal()));
    const claims = { iss: file.client_email, sub: subject, scope: scopes.join(' '), aud: audienceOf(tokenUrl) };
    const assertion = signJwt(readSigningKey(file.private_key, FIX), claims, ASSERTION_SECONDS, file.private_key_id);
    const askedAt = Date.now();
    const body = new URLSearchParams({ grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer', assertion });
    const reply = await IssuerReply.read(tokenUrl, await fetch(tokenUrl, { method: 'POST', body }));
    // Google takes a scope that it does not know for an audience, and answers with an ID token.
    if (reply.text('id_token') && !reply.accessToken)
      throw rejectedBySource(`${tokenUrl} gave no access token; check that each scope is a full URL`);
    return reply.token(askedAt, assertion);
  },
};
