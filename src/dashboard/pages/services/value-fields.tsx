import type { OutputOf } from '../../../admin/perform.ts';
import { KeyField, TextField } from '../../ui/fields.tsx';
import type { Fields } from '../../ui/form.tsx';

/** The kinds that the page can take. The others read a key file or this machine's own stores. */
export const KINDS: Readonly<Record<string, string>> = { static: 'API key', oauth2: 'OAuth 2', aws: 'AWS access key' };

export function ValueFields({ kind, label }: { kind: string; label: string }) {
  if (kind === 'aws')
    return (
      <>
        <TextField label="Access key id" name="access_key_id" required />
        <KeyField label="Secret access key" name="secret_access_key" required />
        <KeyField label="Session token" name="session_token" hint="Only for a temporary key." />
      </>
    );
  if (kind === 'oauth2')
    return (
      <div className="split">
        <TextField label="Client id" name="client_id" />
        <KeyField label="Client secret" name="client_secret" />
      </div>
    );
  return <KeyField label={label} name="value" hint="It is sealed in the vault, and never shown again." required />;
}

const PARTS: Readonly<Record<string, readonly string[]>> = {
  aws: ['access_key_id', 'secret_access_key', 'session_token'],
  oauth2: ['client_id', 'client_secret'],
};

/** As the command line would read it from standard input. */
export function valueIn(field: Fields, kind: string): string {
  const parts = PARTS[kind]?.map((name) => [name, field(name).trim() || undefined]);
  return parts ? JSON.stringify(Object.fromEntries(parts)) : field('value');
}

export const trialNote = ({ trial }: Pick<OutputOf<'secret.rotate'>, 'trial'>): string =>
  trial && trial.verdict !== 'accepted' ? ` It could not be tried: ${trial.detail}` : '';
