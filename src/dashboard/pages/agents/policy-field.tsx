import { useState } from 'react';
import { usePolicies } from '../../api/queries.ts';
import { Options, SelectField } from '../../ui/fields.tsx';

export function PolicyField({ initial }: { initial: string }) {
  const policies = usePolicies().data?.policies;
  const [chosen, choose] = useState(initial);
  const hint = policies?.find(({ name }) => name === chosen)?.description;
  return (
    <SelectField
      label="Policy"
      name="policy"
      hint={hint}
      value={chosen}
      onChange={({ target }) => choose(target.value)}
    >
      <Options values={policies?.map(({ name }) => name) ?? [initial]} />
    </SelectField>
  );
}
