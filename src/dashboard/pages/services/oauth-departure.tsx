import type { OutputOf } from '../../../admin/perform.ts';
import { go, linkTo } from '../../router.ts';

type Begun = OutputOf<'oauth.connect'>;

/** A sign-in that this tab has begun. Its ticket is sealed by the server. */
export type Departure = NonNullable<Begun['signIn']> & Pick<Begun, 'notes'> & { readonly name: string };

const KEY = 'standin.departure';

export const redirectUrl = new URL('oauth/callback', location.href).href;

export const pendingDeparture = (): Departure | undefined =>
  JSON.parse(sessionStorage.getItem(KEY) ?? 'null') ?? undefined;
export const forgetDeparture = (): void => sessionStorage.removeItem(KEY);

/** Goes on to the sign-in. If none was needed, gives the words that say the secret is stored. */
export function followSignIn(name: string, { signIn, notes }: Begun): string | undefined {
  if (signIn) sessionStorage.setItem(KEY, JSON.stringify({ ...signIn, notes, name } satisfies Departure));
  go(linkTo(signIn ? 'oauth' : `services/${name}`));
  return signIn ? undefined : [`Stored ${name}.`, ...notes].join(' ');
}

export const RedirectHint = () => (
  <p className="muted">
    The client must allow this redirect: <code>{redirectUrl}</code>
  </p>
);
