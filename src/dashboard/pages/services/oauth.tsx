import { useEffect, useRef, useState } from 'react';
import { change, useAction } from '../../api/queries.ts';
import { linkTo, type Params, replacePlace } from '../../router.ts';
import { Card } from '../../ui/card.tsx';
import { Facts } from '../../ui/facts.tsx';
import { Skeleton } from '../../ui/loaded.tsx';
import { Failure, Notice } from '../../ui/notice.tsx';
import { Page } from '../../ui/page.tsx';
import { toast } from '../../ui/toasts.tsx';
import { type Departure, forgetDeparture, pendingDeparture } from './oauth-departure.tsx';

/** Both ends of a visit to an issuer: where the browser is about to go, and what it came back with. */
export function OAuthPage({ params }: { params: Params }) {
  const [departure] = useState(pendingDeparture);
  return (
    <Page title="Sign in" parent="Services" width="narrow">
      {!departure ? (
        <Notice tone="warn" title="This tab has not begun a sign-in.">
          Nothing was stored.
        </Notice>
      ) : params.state ? (
        <Return ticket={departure.ticket} query={String(new URLSearchParams(params as Record<string, string>))} />
      ) : (
        <Leave {...departure} />
      )}
    </Page>
  );
}

const Leave = ({ name, page, tokenUrl, notes }: Departure) => (
  <Card title={`Sign in for ${name}`} hint="Standin collects the tokens itself. They never reach this page.">
    <div className="stack pad">
      <Facts items={{ 'Sign in at': <code>{new URL(page).origin}</code>, 'Tokens from': <code>{tokenUrl}</code> }} />
      {notes.length > 0 && <pre>{notes.join('\n')}</pre>}
      <div className="row end">
        <a className="button primary" href={page}>
          Continue to sign in
        </a>
      </div>
    </div>
  </Card>
);

function Return(input: { ticket: string; query: string }) {
  const { mutate, error } = useAction(async () => {
    const { name, notes } = await change('oauth.finish', input).finally(forgetDeparture);
    toast([`Signed in for ${name}.`, ...notes].join(' '));
    replacePlace(linkTo(`services/${name}`));
  });
  const sent = useRef(false);
  useEffect(() => {
    if (!sent.current) mutate();
    sent.current = true;
  }, [mutate]);
  return error ? <Failure error={error} /> : <Skeleton />;
}
