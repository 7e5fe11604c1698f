import { messageOf } from '../errors.ts';
import type { Log } from '../log.ts';
import type { Plaintext } from '../redact/plaintext.ts';
import type { Redactor } from '../redact/redactor.ts';
import type { Vault } from '../vault/vault.ts';
import { storedKept } from './kept.ts';
import type { Kept } from './kind.ts';

/** What an issuer gave that may not be in the vault yet. The token that it follows is already spent. */
export interface Successor {
  readonly secret: string;
  readonly label: string;
  readonly value: Plaintext;
  /** What the vault held then. If it holds something else now, this one was stored or overtaken, and must not return. */
  readonly replaces: Plaintext | undefined;
}

/** The other processes that renew the same secrets. */
export interface Peers {
  /** Waits until no other is asking this secret's issuer, and brings the vault up to date. */
  takeTurn(secret: string): Promise<void>;
  endTurn(secret: string): Promise<void>;
  /** Keeps these on this machine, in the place of those before, since the vault's database can be out of reach. */
  stash(successors: readonly Successor[]): void;
  stashed(): Successor[];
}

export interface SuccessorParts {
  readonly vault: Vault;
  readonly redactor: Redactor;
  readonly log: Log;
  /** Absent on a single machine. */
  readonly peers?: Peers | undefined;
}

/** Rotated refresh tokens on their way from the issuer to the vault. */
export class Successors {
  readonly #parts: SuccessorParts;
  #all: readonly Successor[];

  constructor(parts: SuccessorParts) {
    this.#parts = parts;
    this.#all = parts.peers?.stashed() ?? [];
    for (const { value, secret } of this.#all) parts.redactor.learn(value, secret);
  }

  get secrets(): Set<string> {
    return new Set(this.#all.map(({ secret }) => secret));
  }

  add(successor: Successor): void {
    const { secret, label, value } = successor;
    this.#parts.redactor.learn(value, secret);
    this.#set([...this.#all.filter((own) => own.secret !== secret || own.label !== label), successor]);
  }

  unsaved(name: string): Kept {
    const { vault } = this.#parts;
    const secret = vault.state.secret.get(name);
    const stored = secret ? storedKept(vault, secret) : {};
    const isDue = ({ label, replaces }: Successor): boolean =>
      replaces ? (stored[label]?.equals(replaces) ?? true) : !stored[label];
    const due = this.#all.filter((own) => own.secret === name && isDue(own));
    return Object.fromEntries(due.map(({ label, value }) => [label, value]));
  }

  /** Whether the vault has this secret, with a token that is spent. */
  areOwed(name: string): boolean {
    return this.#parts.vault.state.secret.has(name) && Object.keys(this.unsaved(name)).length > 0;
  }

  forgetStored(name: string): void {
    const unsaved = this.unsaved(name);
    const left = this.#all.filter(({ secret, label }) => secret !== name || unsaved[label]);
    if (left.length < this.#all.length) this.#set(left);
  }

  /** A full disk must not stop a token on its way to the vault. */
  #set(all: readonly Successor[]): void {
    this.#all = all;
    try {
      this.#parts.peers?.stash(all);
    } catch (error) {
      this.#parts.log.error(`A new refresh token is only in memory until it is stored: ${messageOf(error)}`);
    }
  }
}
