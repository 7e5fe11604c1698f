/** What `standin run` and the command's supervisor say to each other: JSON, one message a line. */

export const CONTROL_FD = 3;

/** Passed on to the command. Stopping, continuing and resizing come from the terminal, to the whole process group. */
export const RELAYED_SIGNALS = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGUSR1', 'SIGUSR2'] as const;

export interface Job {
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** Files to create first, where there is none yet, by absolute path. */
  readonly files: Readonly<Record<string, string>>;
  readonly confined: boolean;
}

export type Order = { readonly job: Job } | { readonly signal: NodeJS.Signals };

export interface Ending {
  readonly code?: number | null;
  readonly signal?: NodeJS.Signals | null;
  /** The error code, if the command could not be started. */
  readonly failed?: string | undefined;
}

export type Report = { readonly ready: true } | { readonly ended: Ending };
