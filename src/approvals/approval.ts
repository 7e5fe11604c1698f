/** A held request as the one who decides sees it. All that the agent wrote has been masked. */
export interface Approval {
  readonly id: string;
  /** Its record in the audit trail. */
  readonly requestId: string;
  readonly agent: string;
  readonly rule: string;
  readonly method: string;
  readonly url: string;
  readonly host: string;
  readonly port: number;
  readonly path: string;
  /** By lower-case name, with repeats joined by commas. */
  readonly headers: Readonly<Record<string, string>>;
  readonly bodyPreview: string;
  readonly bodyBytes: number;
  /** The body holds more than the preview shows. */
  readonly bodyTruncated: boolean;
  /** The names of the secrets that it would carry. */
  readonly secrets: readonly string[];
  /** The MCP tools that it calls, if a `tools` rule had it read. */
  readonly tools: readonly string[];
  readonly createdAt: string;
  readonly expiresAt: string;
}

export type Ending =
  | { readonly state: 'approved' | 'denied'; readonly by: string; readonly reason?: string | undefined }
  /** Nobody decided in time, or the request ended first. */
  | { readonly state: 'expired' | 'withdrawn' };

export type Standing =
  { readonly state: 'pending'; readonly approval: Approval } | Ending | { readonly state: 'unknown' };

/** Where held requests wait. Replicas can share one: the body and the connection stay with the replica that has them. */
export interface ApprovalStore {
  /** Settles with the way it ends, at `expiresAt` at the latest. */
  hold(approval: Approval): Promise<Ending>;
  /** Ends it if it is pending, and gives its standing before that. Of two callers, only one finds it pending. */
  end(id: string, ending: Ending): Promise<Standing>;
  find(id: string): Promise<Standing>;
  /** Oldest first. If there is none but the excluded, waits this long for one. */
  pending(exclude: ReadonlySet<string>, waitMs: number): Promise<Approval[]>;
}
