import { serviceOf } from '../catalog/catalog.ts';
import { guardedFetch, type Terms } from '../credentials/guarded-fetch.ts';
import type { OAuthSettings } from '../credentials/kinds/oauth2.ts';
import { parseClient } from '../credentials/oauth/client.ts';
import { type AwaitedCode, askForCode, redeemCode } from '../credentials/oauth/code-flow.ts';
import { clientFor, ownClient } from '../credentials/oauth/register.ts';
import {
  type Attendant,
  catalogParams,
  conceal,
  materialFrom,
  signInFailed,
  withIssuerErrors,
} from '../credentials/oauth/sign-in.ts';
import { type OAuthFlags, oauthSource } from '../credentials/oauth/source.ts';
import { codeOf, invalid } from '../errors.ts';
import { Plaintext, toText } from '../redact/plaintext.ts';
import type { SecretSettings } from '../vault/model.ts';
import { type Context, find, type Operation } from './operation.ts';
import { SECRET_OPERATIONS } from './operations/secrets.ts';
import { applySettings, initialSettings } from './secret-settings.ts';

const PATIENCE_MS = 10 * 60_000;

/** The change that is made once there is something to store. `input` lacks only the value. */
export interface Purpose {
  readonly operation: 'secret.connect' | 'secret.rotate';
  readonly input: { readonly name: string; readonly service?: string | undefined; readonly source?: unknown };
}

/** The browser carries it sealed, so the server remembers nothing and any replica can finish the sign-in. */
interface Ticket {
  readonly purpose: Purpose;
  readonly secret: SecretSettings;
  readonly awaited: AwaitedCode;
  readonly expiresAt: number;
}

/** Only the session that began a sign-in can open its ticket. */
const ticketContext = ({ admin }: Context): string => `oauth sign-in ${admin?.digest}`;

const whereItGoes = ({ hosts, source }: SecretSettings): string => JSON.stringify([hosts, source]);

function attend(terms: Terms, { core }: Context): Attendant & { notes: string[] } {
  const { redactor } = core;
  const notes: string[] = [];
  const tell = (...lines: string[]): void => void notes.push(...lines.map((line) => redactor.mask(line)));
  return { redactor, notes, tell, fetch: withIssuerErrors(guardedFetch(core.dialer(), terms)) };
}

function store({ operation, input }: Purpose, value: string | undefined, context: Context) {
  return context.perform(operation, SECRET_OPERATIONS[operation] as Operation, { ...input, value });
}

/** Settles the secret's settings, and has the rest checked before the operator goes anywhere. */
async function prepare(given: Purpose, flags: OAuthFlags, context: Context) {
  const { state } = context.core.vault;
  const { name, service } = given.input;
  if (given.operation === 'secret.rotate') {
    const { versions: _, ...secret } = find(state.secret, 'secret', name);
    if (secret.source?.kind !== 'oauth2')
      throw invalid('invalid_input', `"${name}" is not an OAuth secret.`, 'Give it a new value with secret.rotate.');
    return { purpose: given, secret, attendant: attend(secret, context) };
  }
  const draft = applySettings(initialSettings(state, name, service), given.input as object);
  const attendant = attend(draft, context);
  const source = await oauthSource(flags, { ...draft, service: serviceOf(state, draft.service) }, attendant);
  const purpose = { ...given, input: { ...given.input, source } };
  await store(purpose, undefined, context).catch(
    (error) => codeOf(error) === 'value_required' || Promise.reject(error),
  );
  return { purpose, secret: { ...draft, source }, attendant };
}

/** Gives the page to sign in at. A client that needs no sign-in is stored at once. */
export async function beginSignIn(
  given: Purpose,
  { client, redirectUrl, ...flags }: OAuthFlags & { client: string; redirectUrl: string },
  context: Context,
) {
  const { vault } = context.core;
  const { purpose, secret, attendant } = await prepare(given, flags, context);
  const settings = secret.source as OAuthSettings;
  const own = await ownClient(settings, async () => parseClient(client));
  conceal(attendant, own?.client_secret, own?.refresh_token);
  if (!settings.signIn || own?.refresh_token) {
    const { trial } = (await store(purpose, JSON.stringify(own), context)) as { trial?: { detail: string } };
    if (trial) attendant.tell(trial.detail);
    return { notes: attendant.notes, signIn: null };
  }
  if (!settings.authorizeUrl)
    throw invalid('usage', 'This issuer signs in only by device code.', 'Use the command line, which can do that.');
  const extraParams = catalogParams(settings, serviceOf(vault.state, secret.service));
  const signIn = { ...attendant, settings, extraParams, client: clientFor(settings, own, attendant) };
  const { page, awaited } = await askForCode(signIn, redirectUrl);
  const ticket: Ticket = { purpose, secret, awaited, expiresAt: Date.now() + PATIENCE_MS };
  const sealed = vault.seal(new Plaintext(JSON.stringify(ticket)), ticketContext(context));
  return { notes: attendant.notes, signIn: { page, tokenUrl: settings.tokenUrl, ticket: sealed } };
}

function openTicket(sealed: string, context: Context): Ticket {
  try {
    return JSON.parse(toText(context.core.vault.unseal(sealed, ticketContext(context)).reveal()));
  } catch {
    throw signInFailed('it was not begun in this session');
  }
}

export async function finishSignIn(sealed: string, query: URLSearchParams, context: Context) {
  const { purpose, secret, awaited, expiresAt } = openTicket(sealed, context);
  if (expiresAt < Date.now()) throw signInFailed('the browser did not come back in time');
  const { name } = purpose.input;
  const attendant = attend(secret, context);
  const reply = await redeemCode(awaited, query, attendant);
  const now = context.core.vault.state.secret.get(name);
  if (now && whereItGoes(now) !== whereItGoes(secret)) throw signInFailed(`"${name}" was changed meanwhile`);
  await store(purpose, materialFrom(reply, awaited.client, awaited.settings, attendant), context);
  return { name, notes: attendant.notes };
}
