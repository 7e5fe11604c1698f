import { X } from 'lucide-react';
import { useAgents, useSecrets } from '../../api/queries.ts';
import { OUTCOMES } from '../../outcomes.ts';
import { RANGES } from '../../ranges.ts';
import { go, linkTo, type Params } from '../../router.ts';
import { AS_TYPED } from '../../ui/fields.tsx';

type Choices = Readonly<Record<string, string>>;

const KINDS: Choices = { admin: 'Admin changes', summary: 'Refusal floods', all: 'All records' };

/** Set by links from other pages. */
const WITHOUT_CONTROL = ['version', 'code', 'flag'];

const byName = (items: readonly { name: string }[] = []): Choices =>
  Object.fromEntries(items.map(({ name }) => [name, name]));

export function Filters({ filter }: { filter: Params }) {
  const agents = byName(useAgents().data?.agents);
  const secrets = byName(useSecrets().data?.secrets);
  const linkWith = (name: string, value: string) =>
    linkTo('traffic', {
      ...filter,
      before: undefined,
      ...(name === 'secret' && { version: undefined }),
      [name]: value,
    });
  const select = (name: string, label: string, any: string, choices: Choices) => {
    const chosen = filter[name] ?? '';
    return (
      <select aria-label={label} value={chosen} onChange={({ target }) => go(linkWith(name, target.value))}>
        <option value="">{any}</option>
        {Object.entries({ ...choices, ...(chosen && { [chosen]: choices[chosen] ?? chosen }) }).map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    );
  };
  const setHost = ({ value }: HTMLInputElement) =>
    value.trim() !== (filter.host ?? '') && go(linkWith('host', value.trim()));
  const outcomes = Object.fromEntries(Object.entries(OUTCOMES).map(([name, { label }]) => [name, label]));
  const ranges = Object.fromEntries(RANGES.map(({ id, words }) => [id, `Last ${words}`]));
  return (
    <search className="row filters">
      <input
        {...AS_TYPED}
        key={filter.host}
        aria-label="Host"
        placeholder="Any host"
        defaultValue={filter.host}
        onBlur={({ target }) => setHost(target)}
        onKeyDown={({ key, currentTarget }) => key === 'Enter' && setHost(currentTarget)}
      />
      {select('agent', 'Agent', 'Any agent', agents)}
      {select('secret', 'Service', 'Any service', secrets)}
      {select('outcome', 'Outcome', 'Any outcome', outcomes)}
      {select('range', 'Time', 'Any time', ranges)}
      {select('kind', 'Kind', 'Requests', KINDS)}
      {WITHOUT_CONTROL.filter((name) => filter[name]).map((name) => (
        <a key={name} className="button" href={linkWith(name, '')}>
          {name}: {filter[name]}
          <X aria-label="Remove this filter" />
        </a>
      ))}
      {Object.keys(filter).length > 0 && (
        <a className="button quiet" href={linkTo('traffic')}>
          Clear
        </a>
      )}
    </search>
  );
}
