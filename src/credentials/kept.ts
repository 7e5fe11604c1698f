import { createHash } from 'node:crypto';
import type { Plaintext } from '../redact/plaintext.ts';
import { currentVersion, type Secret, type SecretVersion } from '../vault/model.ts';
import type { Vault } from '../vault/vault.ts';
import type { Kept, Obtained } from './kind.ts';

const TOKEN = 'token ';
/** The token before, which may still be valid. It is kept so that a process that never sent it scrubs it too. */
const REPLACED = `${TOKEN}replaced`;

/** A minted token is kept under the settings it was minted with, so another token URL or scope finds none. */
const tokenName = ({ source }: Secret): string =>
  TOKEN + createHash('sha256').update(JSON.stringify(source)).digest('base64url');

const withoutTokens = <Value>(kept: Readonly<Record<string, Value>> = {}): Record<string, Value> =>
  Object.fromEntries(Object.entries(kept).filter(([name]) => !name.startsWith(TOKEN)));

export function storedToken(vault: Vault, secret: Secret): Obtained | undefined {
  const version = currentVersion(secret);
  const value = vault.keptIn(secret, version)[tokenName(secret)];
  return value && version.expiresAt ? { value, expiresAt: version.expiresAt } : undefined;
}

export function withToken(vault: Vault, secret: Secret, version: SecretVersion, token: Obtained): SecretVersion {
  const bare = { ...version, kept: withoutTokens(version.kept), expiresAt: token.expiresAt };
  const replaced = version.kept && vault.keptIn(secret, version)[tokenName(secret)];
  return vault.withKept(secret.name, bare, {
    [tokenName(secret)]: token.value,
    ...(replaced && { [REPLACED]: replaced }),
  });
}

/** What the secret's kind has kept, in any version. */
export function storedKept(vault: Vault, secret: Secret): Kept {
  return Object.assign(
    {},
    ...secret.versions.map((version) => withoutTokens<Plaintext>(vault.keptIn(secret, version))),
  );
}

/** Every copy is replaced, or a rollback would bring back a refresh token that is spent. */
export function withKept(vault: Vault, secret: Secret, kept: Kept): Secret {
  const versions = secret.versions.map((version) => {
    const own = Object.entries(kept).filter(([name]) => version === currentVersion(secret) || version.kept?.[name]);
    return own.length > 0 ? vault.withKept(secret.name, version, Object.fromEntries(own)) : version;
  });
  return { ...secret, versions };
}
