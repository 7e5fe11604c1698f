import * as z from 'zod';
import { invalid } from '../../errors.ts';
import { parsePlaceholder } from '../../inject/placeholders.ts';
import { requireJson } from '../../redact/quiet-json.ts';
import { MIN_SECRET_BYTES } from '../../redact/spellings.ts';

const secret = z
  .string('must be a string')
  .min(MIN_SECRET_BYTES, `is under ${MIN_SECRET_BYTES} bytes, too short to be scrubbed safely`)
  .refine((text) => !parsePlaceholder(text), 'is a placeholder');

/** Exported files often have `null` or `""` for what a client lacks. */
const optionalSecret = z.preprocess((value) => value || undefined, secret.optional());

const clientSchema = z.object(
  {
    client_id: z.string('is missing, or not a string').min(1, 'is empty'),
    client_secret: optionalSecret,
    refresh_token: optionalSecret,
    /** What a sign-in gave, so that it need not be minted again. */
    signed_in: z.object({ access_token: secret, expires_at: z.number().optional() }).optional(),
  },
  'is not a JSON object',
);

/** The material of an `oauth2` secret. */
export type Client = z.output<typeof clientSchema>;

export const CLIENT_FIX = 'Give {"client_id": "…", "client_secret": "…"}, and "refresh_token" if you have one.';

export function parseClient(text: string): Client {
  const json = requireJson(text, 'The OAuth client', `${CLIENT_FIX} A plain token is connected with --kind static.`);
  // It has a client_id too, with which a sign-in would begin and then fail in the browser.
  if (json.type === 'service_account')
    throw invalid('invalid_value', 'That is the key of a service account.', 'Add --kind google-service-account.');
  // Google's console wraps the client that it offers for download.
  const { data, error } = clientSchema.safeParse(json.installed ?? json.web ?? json);
  if (data) return data;
  const faults = error.issues.map(({ path, message }) => `${path.join('.') || 'it'} ${message}`);
  throw invalid('invalid_value', `The OAuth client cannot be used: ${faults.join('; ')}.`, CLIENT_FIX);
}
