import type { GuardedFetch } from '../../../credentials/guarded-fetch.ts';
import type { OAuthSettings } from '../../../credentials/kinds/oauth2.ts';
import type { Client } from '../../../credentials/oauth/client.ts';
import type { Cli } from '../../command.ts';

/** What each way of signing in is given. It ends with the token endpoint's reply. */
export interface SignIn {
  readonly settings: OAuthSettings;
  /** What the catalog adds to the authorization request. */
  readonly extraParams: Readonly<Record<string, string>> | undefined;
  /** The operator's client, or one registered for this redirect. */
  client(redirectUrl?: string): Promise<Client>;
  readonly fetch: GuardedFetch;
  readonly cli: Cli;
}
