import type { Service } from '../../catalog/schema.ts';
import { invalid, messageOf, Refusal, StandinError } from '../../errors.ts';
import { Plaintext } from '../../redact/plaintext.ts';
import type { Redactor } from '../../redact/redactor.ts';
import { MIN_SECRET_BYTES } from '../../redact/spellings.ts';
import type { GuardedFetch } from '../guarded-fetch.ts';
import type { OAuthSettings } from '../kinds/oauth2.ts';
import type { Client } from './client.ts';
import type { IssuerReply } from './issuer-reply.ts';

/** Whoever takes the operator through a sign-in: a command, or the server on behalf of the dashboard. */
export interface Attendant {
  readonly fetch: GuardedFetch;
  readonly redactor: Redactor;
  /** Issuers wrote part of the text. */
  tell(...lines: string[]): void;
}

/** What each way of signing in is given. It ends with the token endpoint's reply. */
export interface SignIn extends Attendant {
  readonly settings: OAuthSettings;
  /** The operator's client, or one registered for this redirect. */
  client(redirectUrl?: string): Promise<Client>;
  /** What the catalog adds to the authorization request. */
  readonly extraParams: Readonly<Record<string, string>> | undefined;
}

export const signInFailed = (cause: string, fix = 'Nothing was stored. Try again.'): StandinError =>
  new StandinError(422, 'sign_in_failed', `The sign-in failed: ${cause}.`, fix);

export function conceal({ redactor }: Pick<Attendant, 'redactor'>, ...secrets: (string | undefined)[]): void {
  for (const text of secrets)
    if (text && text.length >= MIN_SECRET_BYTES) redactor.learn(new Plaintext(text), 'the value given');
}

export const withIssuerErrors =
  (fetch: GuardedFetch): GuardedFetch =>
  (url, init) =>
    fetch(url, init).catch((error: unknown) => {
      const { message, retriable } = error instanceof Refusal ? error : { message: messageOf(error), retriable: true };
      const fix = 'Check the URL. A private address needs --allow-private, and a private CA --upstream-ca.';
      throw new StandinError(502, 'issuer_unreachable', `The call to ${url} failed: ${message}`, fix, retriable);
    });

/** What the catalog adds to a sign-in at this issuer. */
export function catalogParams(settings: OAuthSettings, service: Service | undefined): SignIn['extraParams'] {
  const listed = service?.oauth?.authorizeUrl === settings.authorizeUrl ? service?.oauth : undefined;
  if (listed?.exampleScope && settings.scopes.length === 0)
    throw invalid(
      'usage',
      'This sign-in needs a scope, and Standin asks for none that you do not name.',
      `Add one, such as --scope ${listed.exampleScope}`,
    );
  return listed?.authorizeParams;
}

/** The secret's material: the client, with what the sign-in gave. */
export function materialFrom(reply: IssuerReply, client: Client, { scopes }: OAuthSettings, by: Attendant): string {
  const [access_token, refresh_token] = [reply.accessToken, reply.text('refresh_token')];
  conceal(by, access_token, refresh_token);
  if (!access_token) throw signInFailed(reply.cause());
  const granted = reply.text('scope')?.split(/[\s,]+/) ?? scopes;
  const unasked = granted.filter((scope) => !scopes.includes(scope));
  const declined = scopes.filter((scope) => scope !== 'offline_access' && !granted.includes(scope));
  if (unasked.length + declined.length > 0)
    by.tell(`The issuer granted other scopes than were named: ${granted.join(' ')}`);
  const seconds = reply.seconds('expires_in');
  if (!refresh_token && seconds !== undefined)
    by.tell(
      `No refresh token was given, so this lasts ${seconds} seconds. The issuer may want --scope offline_access.`,
    );
  const expires_at = seconds === undefined ? undefined : Date.now() + Math.floor(seconds * 1000);
  return JSON.stringify({ ...client, refresh_token, signed_in: { access_token, expires_at } });
}
