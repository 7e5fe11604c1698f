import { change } from '../../api/queries.ts';
import type { Secret } from '../../api/types.ts';
import { DialogAction } from '../../ui/action.tsx';
import { Command } from '../../ui/command.tsx';
import { Chips } from '../../ui/facts.tsx';
import { CheckField } from '../../ui/fields.tsx';
import type { Fields } from '../../ui/form.tsx';
import { followSignIn, RedirectHint, redirectUrl } from './oauth-departure.tsx';
import { KINDS, trialNote, ValueFields, valueIn } from './value-fields.tsx';

export function Rotate({ secret: { name, kind, hosts, source } }: { secret: Secret }) {
  const button = { label: 'Rotate', look: 'primary', title: `Rotate ${name}` };
  if (!KINDS[kind])
    return (
      <DialogAction {...button} submit="Done" run={async () => undefined}>
        <p>A secret of kind {kind} is rotated from the command line.</p>
        <Command text={`standin rotate ${name}`} />
      </DialogAction>
    );
  const rotate = async (field: Fields) => {
    const secret = { name, compromised: field('compromised') !== '', check: field('untried') === '' };
    const value = valueIn(field, kind);
    if (kind === 'oauth2')
      return followSignIn(name, await change('oauth.rotate', { secret, client: value, redirectUrl }));
    const rotated = await change('secret.rotate', { ...secret, value });
    return `Rotated ${name} to version ${rotated.version}.${trialNote(rotated)}`;
  };
  return (
    <DialogAction {...button} run={rotate}>
      <div className="stack tight">
        <p className="muted">Agents use the new key from their next request. It goes to:</p>
        <Chips items={typeof source?.tokenUrl === 'string' ? [...hosts, source.tokenUrl] : hosts} />
      </div>
      {!source?.clientId && !source?.registrationUrl && <ValueFields kind={kind} label="New key" />}
      {source?.authorizeUrl !== undefined && <RedirectHint />}
      <CheckField
        name="compromised"
        label="The old key is compromised"
        hint="Bars it from rollback, and ends the streams that use it."
      />
      <CheckField name="untried" label="Store it without trying it first" />
    </DialogAction>
  );
}
