import type { OAuthSettings } from '../../../credentials/kinds/oauth2.ts';
import { clientFor, ownClient } from '../../../credentials/oauth/register.ts';
import { catalogParams, materialFrom, type SignIn } from '../../../credentials/oauth/sign-in.ts';
import type { Cli } from '../../command.ts';
import type { Subject } from '../connector.ts';
import { askClient, PasteInput } from './ask-client.ts';
import { commandAttendant } from './attendant.ts';
import { byBrowser, byPaste } from './authorization-code.ts';
import { byDeviceCode } from './device.ts';

/** The client as JSON, after a sign-in if the secret has one and no refresh token was given. */
export async function oauthMaterial(settings: OAuthSettings, subject: Subject, cli: Cli): Promise<string> {
  const paste = settings.signIn === 'paste' ? new PasteInput() : undefined;
  try {
    const given = await ownClient(settings, () => (paste ? paste.client(cli.output) : askClient(cli.output)));
    if (!settings.signIn || given?.refresh_token) return JSON.stringify(given);

    const attendant = commandAttendant(subject, cli);
    const signIn: SignIn = {
      ...attendant,
      settings,
      extraParams: catalogParams(settings, subject.service),
      client: clientFor(settings, given, attendant),
    };
    const reply = await (paste
      ? byPaste(signIn, paste)
      : settings.signIn === 'device'
        ? byDeviceCode(signIn)
        : byBrowser(signIn, cli.env));
    return materialFrom(reply, await signIn.client(), settings, attendant);
  } finally {
    paste?.close();
  }
}
