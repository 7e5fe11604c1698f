import type { Service } from '../catalog/schema.ts';
import type { ForeignMode } from '../inject/credential.ts';
import type { Slot } from '../inject/slots.ts';
import type { Policy, Rule } from '../policy/schema.ts';

export interface SecretVersion {
  readonly number: number;
  readonly sealed: string;
  readonly createdAt: string;
  /** The version whose value a rollback copied. */
  readonly restoredFrom?: number;
  /** Why a rollback may not bring it back. */
  readonly barred?: 'widened' | 'compromised';
  /** The secrets inside a source's material, each sealed, so that they are masked one by one. */
  readonly parts?: readonly string[];
  /** What an issuer has handed out since, each sealed, and when the token among them expires. */
  readonly kept?: Readonly<Record<string, string>>;
  readonly expiresAt?: number;
}

/** Conduct that holds only on one host, under one path, or both. */
export interface Override {
  readonly host?: string | undefined;
  readonly path?: string | undefined;
  readonly placeholderOnly?: boolean | undefined;
  readonly foreign?: ForeignMode | undefined;
  readonly slots?: readonly Slot[] | undefined;
}

/** Where a value comes from if it is not a plain key. The other fields are its kind's own. */
export interface Source {
  readonly kind: string;
  readonly [setting: string]: unknown;
}

/** A catalog service's settings are copied in, so that a newer catalog cannot widen a secret. */
export interface SecretSettings {
  /** What OneCLI's clients call it. */
  readonly title?: string | undefined;
  readonly service?: string | undefined;
  readonly hosts: readonly string[];
  readonly paths: readonly string[];
  /** Empty for the default slots. */
  readonly slots: readonly Slot[];
  readonly env: readonly string[];
  /** Unset: only on wildcard hosts. */
  readonly placeholderOnly?: boolean | undefined;
  readonly foreign: ForeignMode;
  readonly overrides: readonly Override[];
  readonly cookies: 'drop' | 'pass';
  readonly allowPrivate: boolean;
  readonly upstreamCa?: string | undefined;
  readonly source?: Source | undefined;
  readonly checkUrl?: string | undefined;
  readonly maxAgeDays?: number | undefined;
}

export interface Secret extends SecretSettings {
  readonly name: string;
  readonly disabled: boolean;
  /** Oldest first. The last is the one in use. */
  readonly versions: readonly SecretVersion[];
}

export interface Grant {
  readonly secret: string;
  readonly grantedAt: string;
  readonly expiresAt?: string | undefined;
  /** It came only with the agent's `everySecret`, and goes with it. */
  readonly implied?: boolean | undefined;
}

/** In milliseconds since 1970. */
export const endOf = ({ expiresAt }: Grant): number =>
  expiresAt === undefined ? Number.POSITIVE_INFINITY : Date.parse(expiresAt);

/** An expired grant stays in the vault, so that refusals and `agent show` can say what became of it. */
export const liveGrants = ({ grants }: Agent, now: number = Date.now()): Grant[] =>
  grants.filter((grant) => endOf(grant) > now);

export interface Agent {
  readonly name: string;
  readonly policy: string;
  /** Tried after the policy's rules. */
  readonly allow: readonly Rule[];
  /** Where a plain placeholder could mean two secrets, the earlier one is the default. */
  readonly grants: readonly Grant[];
  /** Each secret is granted to it when it is connected. */
  readonly everySecret?: boolean | undefined;
  /** Where a secret would refuse a credential of the agent's own, it takes its place. */
  readonly replacesForeign?: boolean | undefined;
  /** Tried before the policy's rules. They deny, hold or count, and never allow. */
  readonly guards?: readonly Rule[] | undefined;
  /** What OneCLI's clients call it. They see no agent that has none. */
  readonly title?: string | undefined;
  readonly tokenSeed: string;
  readonly disabled: boolean;
  readonly createdAt: string;
}

export interface AdminToken {
  readonly name: string;
  readonly readOnly?: boolean;
  readonly tokenSeed: string;
  readonly createdAt: string;
}

export interface Authority {
  readonly name: string;
  readonly certificate: string;
  readonly sealedKey: string;
}

/** A choice of the operator's that is no secret, agent or policy. It lies in the vault so that it is authenticated. */
export interface Setting {
  readonly name: string;
  readonly value: unknown;
}

export interface Documents {
  secret: Secret;
  agent: Agent;
  policy: Policy;
  adminToken: AdminToken;
  authority: Authority;
  setting: Setting;
  /** The operator's own additions to the catalog. */
  service: Service & { readonly name: string };
}

export type Kind = keyof Documents;

/** Everything in the vault, by kind and name. Never changed: a commit makes a new one. */
export type State = { readonly [K in Kind]: ReadonlyMap<string, Documents[K]> };

export type Change = { [K in Kind]: { kind: K; put: Documents[K] } | { kind: K; remove: string } }[Kind];

export const currentVersion = (secret: Secret): SecretVersion => secret.versions.at(-1) as SecretVersion;
