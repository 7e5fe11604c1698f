import { useState } from 'react';
import type { Slot } from '../../../inject/slots.ts';
import { SelectField, TextField } from '../../ui/fields.tsx';
import type { Fields } from '../../ui/form.tsx';

type Place = readonly [title: string, label: string, example: string, slotFor: (text: string) => Slot];

const PLACES: Readonly<Record<string, Place>> = {
  header: ['A header of its own', 'Header name', 'X-Api-Key', (name) => ({ type: 'header', name, format: '{value}' })],
  query: ['The query', 'Query key', 'api_key', (key) => ({ type: 'query', key })],
  path: ['The start of the path', 'Template', '/bot{value}/', (template) => ({ type: 'path', template })],
  body: ['A JSON or form field', 'Field', 'auth.token', (field) => ({ type: 'body', field })],
};

export function slotsIn(field: Fields): Slot[] | undefined {
  const slotFor = PLACES[field('place')]?.[3];
  return slotFor && [slotFor(field('slot').trim())];
}

export function SlotFields() {
  const [place, setPlace] = useState('');
  const [, label, example] = PLACES[place] ?? [];
  return (
    <div className="split">
      <SelectField label="Where it goes" name="place" value={place} onChange={({ target }) => setPlace(target.value)}>
        <option value="">Authorization, or a usual API-key header</option>
        {Object.entries(PLACES).map(([name, [title]]) => (
          <option key={name} value={name}>
            {title}
          </option>
        ))}
      </SelectField>
      {label && <TextField key={place} label={label} name="slot" placeholder={example} required />}
    </div>
  );
}
