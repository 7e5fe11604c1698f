import * as z from 'zod';
import { invalid } from '../../errors.ts';
import { percentEncode } from '../../redact/escapes.ts';
import { Plaintext } from '../../redact/plaintext.ts';
import { requireJson } from '../../redact/quiet-json.ts';
import { parsePlaceholder } from '../placeholders.ts';

export interface AwsKey {
  readonly id: Plaintext;
  readonly secret: Plaintext;
  readonly sessionToken: Plaintext | undefined;
}

/** What a secret of kind `aws` has in place of a value and slots. */
export interface Signer {
  readonly key: AwsKey;
  /** Calls that issue credentials, and that the operator has allowed all the same. */
  readonly allowActions: readonly string[];
}

const FIX = 'Give {"access_key_id": "…", "secret_access_key": "…"}, with "session_token" if the key is temporary.';

const part = (shape: RegExp) =>
  z
    .string()
    .regex(shape)
    .refine((text) => !parsePlaceholder(text));

const materialSchema = z.strictObject({
  // A slash or a comma would end it early in the Authorization header.
  access_key_id: part(/^[\w.+=@:~-]{8,256}$/),
  secret_access_key: part(/^[!-~]{8,1024}$/),
  session_token: z.preprocess((value) => value || undefined, part(/^[!-~]{8,8192}$/).optional()),
});

/** Messages name the field, never its text. */
export function readAwsKey(material: Plaintext): AwsKey {
  const { data, error } = materialSchema.safeParse(fieldsIn(material));
  if (data) {
    return {
      id: new Plaintext(data.access_key_id),
      secret: new Plaintext(data.secret_access_key),
      sessionToken: data.session_token === undefined ? undefined : new Plaintext(data.session_token),
    };
  }
  const field = error.issues[0]?.path[0];
  throw invalid(
    'invalid_value',
    field
      ? `The AWS key's ${String(field)} is missing, under 8 bytes, a placeholder, or has a character that it cannot have.`
      : 'The AWS key is not a JSON object with only the known fields.',
    FIX,
  );
}

/** The AWS CLI's own JSON will do: that of `configure export-credentials`, `iam create-access-key` and `sts`. */
function fieldsIn(material: Plaintext): unknown {
  const json = requireJson(material.reveal(), 'The AWS key', FIX);
  const own = (json.Credentials ?? json.AccessKey ?? json) as Record<string, unknown> | undefined;
  if (own?.AccessKeyId === undefined) return json;
  return { access_key_id: own.AccessKeyId, secret_access_key: own.SecretAccessKey, session_token: own.SessionToken };
}

/** What must not come back. S3's SignatureDoesNotMatch repeats the request that it saw, also as `41 4b 49 41`. */
export function echoesOf({ id, secret, sessionToken }: AwsKey): Plaintext[] {
  const sent = sessionToken ? [id, sessionToken] : [id];
  const spellings = new Set(sent.flatMap((value) => [value.reveal(), percentEncode(value.reveal())]));
  const inHex = [...spellings].map((text) =>
    Buffer.from(text)
      .toString('hex')
      .replace(/..(?!$)/g, '$& '),
  );
  return [secret, ...sent, ...inHex.map((text) => new Plaintext(text))];
}
