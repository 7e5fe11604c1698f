import { useEffect, useRef } from 'react';
import { signIn } from '../api/call.ts';
import { useAction } from '../api/queries.ts';
import { session } from '../api/session.ts';
import logo from '../logo.svg';
import { linkTo, replacePlace } from '../router.ts';
import { stored } from '../stored.ts';
import { Command } from '../ui/command.tsx';
import { KeyField } from '../ui/fields.tsx';
import { Form } from '../ui/form.tsx';
import { Skeleton } from '../ui/loaded.tsx';
import { Failure } from '../ui/notice.tsx';

/** Where the operator was going. The link from `standin dashboard` opens in another tab, and goes on to there. */
const wanted = stored<{ readonly link: string; readonly until: number }>('standin.wanted');
const PATIENCE_MS = 10 * 60_000;

async function enter(token: string): Promise<void> {
  const { link, until = 0 } = wanted.get() ?? {};
  const next = link && until > Date.now() ? link : linkTo('');
  // A link that is opened twice is no reason to stop someone who is signed in.
  await signIn(token).catch((error: Error) => session.get() ?? Promise.reject(error));
  wanted.set(undefined);
  if (location.hash.startsWith(linkTo('sign-in'))) replacePlace(next);
}

export function SignIn({ code }: { code?: string | undefined }) {
  const { mutate, error } = useAction(enter);
  const tried = useRef<string>(undefined);
  useEffect(() => {
    if (!location.hash.startsWith(linkTo('sign-in')))
      wanted.set({ link: location.hash, until: Date.now() + PATIENCE_MS });
    if (code && code !== tried.current) mutate(code);
    tried.current = code;
  });
  return (
    <main className="sign-in stack">
      <title>Sign in · Standin</title>
      <img src={logo} alt="" width={36} height={36} />
      <h1>Sign in to Standin</h1>
      {code && !error ? (
        <Skeleton />
      ) : (
        <>
          <Failure error={error} />
          <p className="muted">Run this where Standin runs, to get a sign-in link.</p>
          <Command text="standin dashboard" />
          <p className="or muted">or</p>
          <Form submit="Sign in" onSubmit={(field) => enter(field('token'))}>
            <KeyField label="Admin token" name="token" hint="It is traded for a session, and not kept." required />
          </Form>
        </>
      )}
    </main>
  );
}
