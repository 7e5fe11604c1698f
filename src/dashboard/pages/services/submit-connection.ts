import { change } from '../../api/queries.ts';
import type { Service } from '../../api/types.ts';
import { wordsIn } from '../../format.ts';
import { go, linkTo } from '../../router.ts';
import type { Fields } from '../../ui/form.tsx';
import { toast } from '../../ui/toasts.tsx';
import { followSignIn, redirectUrl } from './oauth-departure.tsx';
import { slotsIn } from './slot-fields.tsx';
import { trialNote, valueIn } from './value-fields.tsx';

export async function submitConnection(field: Fields, kind: string, service?: Service, host?: string): Promise<void> {
  const text = (name: string) => field(name).trim() || undefined;
  const list = (name: string) => (text(name) ? wordsIn(field(name)) : undefined);
  const secret = {
    name: field('name').trim(),
    service: service?.id,
    // Always those that the page showed. Left out, they would follow from the secret's name.
    hosts: [...new Set([...(service?.hosts ?? (host ? [host] : [])), ...wordsIn(field('hosts'))])],
    slots: slotsIn(field),
    paths: list('paths'),
    env: list('env'),
    agents: list('agents'),
    maxAgeDays: Number(field('maxAgeDays')) || undefined,
    upstreamCa: text('upstreamCa'),
    allowPrivate: field('allowPrivate') !== '',
  };
  const value = valueIn(field, kind);
  if (kind === 'oauth2') {
    const issuer = { tokenUrl: text('tokenUrl'), authorizeUrl: text('authorizeUrl'), discover: text('discover') };
    const begun = await change('oauth.connect', {
      secret,
      ...issuer,
      scope: [field('scope')],
      client: value,
      redirectUrl,
    });
    const stored = followSignIn(secret.name, begun);
    if (stored) toast(stored);
    return;
  }
  const connected = await change('secret.connect', { ...secret, value, source: kind === 'aws' ? { kind } : undefined });
  toast(`Connected ${connected.name}.${trialNote(connected)}`);
  go(linkTo(`services/${connected.name}`));
}
