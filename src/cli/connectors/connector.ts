import type { Service } from '../../catalog/schema.ts';
import type { Terms } from '../../credentials/guarded-fetch.ts';
import type { Source } from '../../vault/model.ts';
import type { Cli } from '../command.ts';

/** The secret that a command is about, as far as it is known. */
export interface Subject extends Terms {
  readonly name: string;
  readonly hosts: readonly string[];
  readonly service: Service | undefined;
}

export interface Flag {
  readonly usage: string;
  readonly help: string;
  readonly choices?: readonly string[];
  parse?(text: string, earlier: unknown): unknown;
}

/** The command-line half of a kind of credential: its flags, and how its material is asked for. */
export interface Connector<Flags = never> {
  readonly kind: string;
  /** Added to `connect` and `secret update`. Connectors that share a flag list the same object. */
  readonly flags: readonly Flag[];
  /** The source's settings. `old` is what the secret has now, in `secret update`. */
  source(kind: string, flags: Flags, subject: Subject, cli: Cli, old?: Source): Source | Promise<Source>;
  /** What the operator has to give, in `connect`, `rotate` and a widening. Absent if nothing. */
  material?(source: Source, flags: Flags, subject: Subject, cli: Cli): Promise<string>;
}
