import { serviceOf } from '../catalog/catalog.ts';
import { type CheckResult, checkFor, runCheck } from '../credentials/check.ts';
import { guardedFetch } from '../credentials/guarded-fetch.ts';
import { isRejection, type Obtained } from '../credentials/kind.ts';
import { kindOf } from '../credentials/kinds.ts';
import { invalid, StandinError, toProblem } from '../errors.ts';
import { checkSlotValue } from '../inject/value-check.ts';
import { Plaintext } from '../redact/plaintext.ts';
import { credentialOf } from '../vault/credential-of.ts';
import { currentVersion, type Secret, type SecretVersion } from '../vault/model.ts';
import { type Context, requireLocal } from './operation.ts';

/** What an operator gave for a secret, checked, and what came of trying it. */
export interface Offered {
  readonly material: Plaintext;
  readonly parts: readonly Plaintext[];
  readonly obtained?: Obtained;
  readonly trial?: CheckResult;
}

/** An admin token that leaks must not become a way to read this machine's files or run its programs. */
export function requireLocalSource({ source }: Secret, context: Context): void {
  if (kindOf(source)?.localOnly)
    requireLocal(context, `A secret of kind ${source?.kind} can be set only on the machine that Standin runs on.`);
}

export function checkOffered(secret: Secret, value: Plaintext | undefined, { core }: Context): Offered {
  const kind = kindOf(secret.source);
  if (kind && !kind.secretsIn) {
    if (value)
      throw invalid(
        'invalid_value',
        `A secret of kind ${secret.source?.kind} takes no value.`,
        'Change it in its store.',
      );
    return { material: new Plaintext(''), parts: [] };
  }
  if (!value)
    throw invalid(
      'value_required',
      `No value was given for "${secret.name}".`,
      'Give it on standard input or at the prompt.',
    );
  if (!kind) checkSlotValue(value, secret.name, secret);
  const parts = kind?.secretsIn?.(value, secret.source as never) ?? [];
  // It is about to be sent, and so could come back in an error, before it is stored.
  for (const part of parts.length > 0 ? parts : [value]) core.redactor.learn(part, secret.name);
  return { material: value, parts };
}

/** Material is compared by the secrets in it, since the same key can be saved with other spaces or line ends. */
function secretsAt(secret: Secret, version: SecretVersion, { core }: Context): Plaintext[] {
  const material = core.vault.valueAt(secret, version);
  return kindOf(secret.source)?.secretsIn?.(material, secret.source as never) ?? [material];
}

const isAmong = (values: readonly Plaintext[]) => (value: Plaintext) => values.some((own) => own.equals(value));

/** Bars the current version, and every other that shares a secret with it. */
export function withCompromised(secret: Secret, context: Context): Secret {
  const lost = secretsAt(secret, currentVersion(secret), context);
  const versions = secret.versions.map(
    (own): SecretVersion =>
      secretsAt(secret, own, context).some(isAmong(lost)) ? { ...own, barred: 'compromised' } : own,
  );
  return { ...secret, versions };
}

/** Something in it must be new. A new sign-in with the same OAuth client is. */
export function refuseCompromised(secret: Secret, { material, parts }: Offered, context: Context): void {
  if (secret.source && parts.length === 0) return;
  const lost = secret.versions.flatMap((own) => (own.barred === 'compromised' ? secretsAt(secret, own, context) : []));
  if (!(parts.length > 0 ? parts : [material]).every(isAmong(lost))) return;
  const message = `That value of "${secret.name}" is marked as compromised.`;
  throw invalid('value_compromised', message, 'Get a new key from the service.');
}

/** A store's value is not in the vault, and so cannot be barred. It must not pass for replaced while it is the same. */
export function refuseUnreplaced(secret: Secret, { obtained }: Offered, { core }: Context): void {
  if (!obtained || kindOf(secret.source)?.minted || !core.keeper.leaseOf(secret)?.value?.equals(obtained.value)) return;
  throw invalid(
    'value_compromised',
    `The store of "${secret.name}" still gives the value that is in use.`,
    `Replace it there, or if you have, add --no-check. To stop its use now: standin secret disable ${secret.name}`,
  );
}

/** Gets a first value from the secret's source, if it has one. Only a plain no, or a store's faulty value, stops the command. */
export async function tryAtSource(secret: Secret, offered: Offered, { core }: Context): Promise<Offered> {
  if (!kindOf(secret.source)?.obtain) return offered;
  try {
    return { ...offered, obtained: await core.keeper.obtain(secret, offered.material) };
  } catch (error) {
    const { code, message } = toProblem(error);
    if (isRejection(error)) throw keyRejected(secret, message);
    // An issuer may have spent the refresh token for it, and then only storing the secret keeps the successor.
    if (code === 'invalid_value' && !kindOf(secret.source)?.minted)
      throw invalid(code, message, 'Nothing was changed. Have its source give the key alone, or add --no-check.');
    const detail =
      code === 'private_address' ? `${message} Run: standin secret update ${secret.name} --allow-private` : message;
    return { ...offered, trial: { verdict: 'unknown', detail } };
  }
}

/** Tries a new key against the service's check URL. The call is on record before it is made. */
export async function tryAtService(secret: Secret, offered: Offered, { core, actor }: Context): Promise<Offered> {
  // The catalog's check may be outside a token's scopes, so a source's value is tried only at the operator's own URL.
  const service = secret.source ? undefined : serviceOf(core.vault.state, secret.service);
  const check = checkFor(secret, service);
  const value = secret.source ? offered.obtained?.value : offered.material;
  if (!check || !value) return offered;
  const credential = credentialOf(secret, check.endpoint, value);
  const entry = {
    kind: 'admin',
    actor,
    action: 'secret.check',
    target: `${secret.name} at ${check.url}`,
    ...check.endpoint,
  } as const;
  const id = await core.record(entry);
  const trial = await runCheck(check, credential, guardedFetch(core.dialer(), secret));
  core.audit.end(id, { outcome: trial.status ? 'forwarded' : 'failed', status: trial.status, reason: trial.detail });
  if (trial.verdict === 'rejected') throw keyRejected(secret, trial.detail);
  return { ...offered, trial };
}

function keyRejected({ name, versions }: Secret, cause: string): StandinError {
  const state = versions.length > 0 ? 'The old one is still in use.' : 'Nothing was stored.';
  return new StandinError(
    422,
    'key_rejected',
    `The new value for "${name}" was rejected: ${cause.replace(/\.$/, '')}. ${state}`,
    'Check the value, or store it untried with --no-check.',
  );
}

export function withVersion(secret: Secret, { material, parts, obtained }: Offered, { core }: Context): Secret {
  const version = core.vault.sealVersion(secret.name, (secret.versions.at(-1)?.number ?? 0) + 1, material, parts);
  return core.keeper.withVersion(secret, version, obtained);
}
