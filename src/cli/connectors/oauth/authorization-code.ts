import { askForCode, redeemCode } from '../../../credentials/oauth/code-flow.ts';
import type { IssuerReply } from '../../../credentials/oauth/issuer-reply.ts';
import type { SignIn } from '../../../credentials/oauth/sign-in.ts';
import { openBrowser } from '../../open-browser.ts';
import type { PasteInput } from './ask-client.ts';
import { listenForCallback } from './callback.ts';

/** Nothing listens here. The browser shows an error, with the code in its address bar. */
const PASTE_REDIRECT = 'http://127.0.0.1:10253/callback';

export async function byBrowser(signIn: SignIn, env: NodeJS.ProcessEnv): Promise<IssuerReply> {
  const callback = await listenForCallback(signIn.settings.redirectUrl);
  try {
    const { page, awaited } = await askForCode(signIn, callback.url);
    signIn.tell('Sign in at this address. If your browser is on another machine, use --sign-in paste.', page);
    openBrowser(page, env);
    return await redeemCode(awaited, await callback.arrival(awaited.state), signIn);
  } finally {
    callback.close();
  }
}

export async function byPaste(signIn: SignIn, input: PasteInput): Promise<IssuerReply> {
  const redirectUrl = signIn.settings.redirectUrl ?? PASTE_REDIRECT;
  const { page, awaited } = await askForCode(signIn, redirectUrl);
  const then = `The browser ends at ${redirectUrl}, which need not load. Paste its whole address here.`;
  signIn.tell('Sign in at this address, on any machine.', page, then);
  return redeemCode(awaited, new URLSearchParams(URL.parse((await input.address()).trim())?.search), signIn);
}
