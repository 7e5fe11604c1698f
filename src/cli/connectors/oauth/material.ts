import type { OAuthSettings } from '../../../credentials/kinds/oauth2.ts';
import type { Client } from '../../../credentials/oauth/client.ts';
import type { IssuerReply } from '../../../credentials/oauth/issuer-reply.ts';
import { invalid } from '../../../errors.ts';
import type { Cli } from '../../command.ts';
import type { Subject } from '../connector.ts';
import { askClient, conceal, PasteInput } from './ask-client.ts';
import { byBrowser, byPaste } from './authorization-code.ts';
import { byDeviceCode } from './device.ts';
import { issuerFetch, signInFailed, tell } from './issuer-access.ts';
import { register } from './register.ts';
import type { SignIn } from './sign-in.ts';

/** The client as JSON, after a sign-in if the secret has one and no refresh token was given. */
export async function oauthMaterial(settings: OAuthSettings, subject: Subject, cli: Cli): Promise<string> {
  const paste = settings.signIn === 'paste' ? new PasteInput() : undefined;
  try {
    let client = await givenClient(settings, paste, cli);
    if (!settings.signIn || client?.refresh_token) return JSON.stringify(client);

    const { oauth } = subject.service ?? {};
    const listed = oauth?.authorizeUrl === settings.authorizeUrl ? oauth : undefined;
    if (listed?.exampleScope && settings.scopes.length === 0)
      throw invalid(
        'usage',
        'This sign-in needs a scope, and Standin asks for none that you do not name.',
        `Add one, such as --scope ${listed.exampleScope}`,
      );

    const fetch = await issuerFetch(subject, cli);
    const signIn: SignIn = {
      settings,
      extraParams: listed?.authorizeParams,
      async client(redirectUrl) {
        client ??= await register(fetch, settings.registrationUrl as string, redirectUrl);
        conceal(cli.output, client.client_secret);
        return client;
      },
      fetch,
      cli,
    };
    const reply = await (paste
      ? byPaste(signIn, paste)
      : settings.signIn === 'device'
        ? byDeviceCode(signIn)
        : byBrowser(signIn));
    return JSON.stringify({ ...client, ...tokensIn(reply, settings, cli) });
  } finally {
    paste?.close();
  }
}

/** Absent if one is to be registered. */
async function givenClient(
  settings: OAuthSettings,
  paste: PasteInput | undefined,
  { output }: Cli,
): Promise<Client | undefined> {
  if (settings.clientId) return { client_id: settings.clientId };
  if (settings.signIn && settings.registrationUrl) return undefined;
  return paste ? paste.client(output) : askClient(output);
}

function tokensIn(reply: IssuerReply, { scopes }: OAuthSettings, cli: Cli): Partial<Client> {
  const [access_token, refresh_token] = [reply.accessToken, reply.text('refresh_token')];
  conceal(cli.output, access_token, refresh_token);
  if (!access_token) throw signInFailed(reply.cause());
  const granted = reply.text('scope')?.split(/[\s,]+/) ?? scopes;
  const unasked = granted.filter((scope) => !scopes.includes(scope));
  const declined = scopes.filter((scope) => scope !== 'offline_access' && !granted.includes(scope));
  if (unasked.length + declined.length > 0)
    tell(cli, `The issuer granted other scopes than were named: ${granted.join(' ')}`);
  const seconds = reply.seconds('expires_in');
  if (!refresh_token && seconds !== undefined)
    tell(
      cli,
      `No refresh token was given, so this lasts ${seconds} seconds. The issuer may want --scope offline_access.`,
    );
  const expires_at = seconds === undefined ? undefined : Date.now() + Math.floor(seconds * 1000);
  return { refresh_token, signed_in: { access_token, expires_at } };
}
