import { createHash, randomBytes } from 'node:crypto';
import { callIssuer, formOf } from '../../../credentials/oauth/call-issuer.ts';
import type { IssuerReply } from '../../../credentials/oauth/issuer-reply.ts';
import { conceal, type PasteInput } from './ask-client.ts';
import { listenForCallback, openBrowser } from './browser.ts';
import { signInFailed, tell } from './issuer-access.ts';
import type { SignIn } from './sign-in.ts';

/** Nothing listens here. The browser shows an error, with the code in its address bar. */
const PASTE_REDIRECT = 'http://127.0.0.1:10253/callback';

/** Takes the operator to `page`, and gives the query of the redirect that carries `state`. */
type Visit = (page: string, state: string) => Promise<URLSearchParams>;

export async function byBrowser(signIn: SignIn): Promise<IssuerReply> {
  const { settings, cli } = signIn;
  const callback = await listenForCallback(settings.redirectUrl);
  try {
    return await byCode(signIn, callback.url, (page, state) => {
      tell(cli, 'Sign in at this address. If your browser is on another machine, use --sign-in paste.', page);
      openBrowser(page, cli.env);
      return callback.arrival(state);
    });
  } finally {
    callback.close();
  }
}

export function byPaste(signIn: SignIn, input: PasteInput): Promise<IssuerReply> {
  const redirectUrl = signIn.settings.redirectUrl ?? PASTE_REDIRECT;
  return byCode(signIn, redirectUrl, async (page, state) => {
    const then = `The browser ends at ${redirectUrl}, which need not load. Paste its whole address here.`;
    tell(signIn.cli, 'Sign in at this address, on any machine.', page, then);
    const query = URL.parse((await input.address()).trim())?.searchParams;
    if (query?.get('state') !== state)
      throw signInFailed('what was pasted is not the address that this sign-in led to');
    return query;
  });
}

async function byCode(signIn: SignIn, redirect_uri: string, visit: Visit): Promise<IssuerReply> {
  const { settings, extraParams, fetch, cli } = signIn;
  const { scopes, resource, issuer } = settings;
  const client = await signIn.client(redirect_uri);
  const state = randomBytes(16).toString('hex');
  const code_verifier = randomBytes(32).toString('base64url');
  const page = new URL(settings.authorizeUrl as string);
  const params = formOf({
    // Without it, an OpenID Connect issuer drops that scope in silence.
    prompt: scopes.includes('offline_access') && !page.searchParams.has('prompt') ? 'consent' : undefined,
    ...extraParams,
    response_type: 'code',
    client_id: client.client_id,
    redirect_uri,
    scope: scopes.join(' '),
    resource,
    state,
    code_challenge: createHash('sha256').update(code_verifier).digest('base64url'),
    code_challenge_method: 'S256',
  });
  // A discovered URL could bring scopes of its own.
  page.searchParams.delete('scope');
  for (const [name, value] of params) page.searchParams.set(name, value);

  const query = await visit(page.href, state);
  // RFC 9207: a server can send the browser to an honest issuer, and name its own token URL to collect the code.
  if (issuer && query.has('iss') && query.get('iss') !== issuer)
    throw signInFailed(`the answer came from ${query.get('iss')}, and not from ${issuer}`);
  const code = query.get('code');
  if (!code)
    throw signInFailed(
      [query.get('error') ?? 'no code came back', query.get('error_description')].filter(Boolean).join(', '),
    );
  conceal(cli.output, code, code_verifier);
  return callIssuer(fetch, settings.tokenUrl, client, {
    grant_type: 'authorization_code',
    code,
    code_verifier,
    redirect_uri,
    resource,
  });
}
