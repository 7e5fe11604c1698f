import { invalid, type StandinError } from '../../errors.ts';
import type { Binder } from '../capture/binder.ts';
import type { Supervised } from '../process/supervised.ts';
import type { TrustFiles } from '../trust-files.ts';
import type { View } from './view.ts';

export interface SandboxRequest {
  readonly view: View;
  readonly trust: TrustFiles;
  /** Kept from one run to the next. */
  readonly agentHome: string;
  /** For files that Standin makes for sandboxes. */
  readonly workshop: string;
}

/** A place that is ready to run one command. Paths are as the command sees them. */
export interface Sandbox {
  readonly supervised: Supervised;
  readonly trust: TrustFiles;
  /** HOME and the like. */
  readonly variables: Readonly<Record<string, string>>;
  /** Set if it has a network of its own. */
  readonly binder?: Binder;
}

export function cannotConfine(reason: string, fix: string): StandinError {
  return invalid(
    'cannot_confine',
    `The command cannot be confined: ${reason}`,
    `${fix} With --unconfined it runs anyway, and can then read the vault's key and go around the proxy.`,
  );
}
