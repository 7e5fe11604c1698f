import { type KeyboardEvent, useState } from 'react';
import { useAgents, usePolicies, useSecrets } from '../api/queries.ts';
import { go, linkTo } from '../router.ts';
import { AS_TYPED } from '../ui/fields.tsx';
import { SECTIONS } from './sections.ts';

const MAX_SHOWN = 9;

function useDestinations(text: string) {
  const under = (path: string, kind: string, items: readonly { name: string }[] = []) =>
    items.map(({ name }) => ({ title: name, kind, link: linkTo(`${path}/${name}`) }));
  const all = [
    ...SECTIONS.map(({ path, title }) => ({ title, kind: 'Page', link: linkTo(path) })),
    ...under('agents', 'Agent', useAgents().data?.agents),
    ...under('services', 'Service', useSecrets().data?.secrets),
    ...under('policies', 'Policy', usePolicies().data?.policies),
  ];
  if (/^req_\w+$/.test(text)) return [{ title: text, kind: 'Request', link: linkTo('traffic', { id: text }) }];
  return all.filter(({ title }) => title.toLowerCase().includes(text.toLowerCase())).slice(0, MAX_SHOWN);
}

export function Palette({ onChosen }: { onChosen(): void }) {
  const [{ text, at }, setState] = useState({ text: '', at: 0 });
  const found = useDestinations(text.trim());
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
    const chosen = event.key === 'Enter' && found[at];
    if (step === undefined && !chosen) return;
    event.preventDefault();
    if (!chosen) return setState({ text, at: (at + (step ?? 0)) % found.length || 0 });
    onChosen();
    go(chosen.link);
  };
  return (
    <>
      <input
        {...AS_TYPED}
        role="combobox"
        aria-label="Go to"
        aria-expanded={found.length > 0}
        aria-controls="destinations"
        aria-activedescendant={found[at] && `destination-${at}`}
        placeholder="Page, agent, service, policy or request id"
        value={text}
        onChange={(event) => setState({ text: event.target.value, at: 0 })}
        onKeyDown={onKeyDown}
      />
      <div id="destinations" role="listbox" aria-label="Places" hidden={found.length === 0}>
        {found.map(({ title, kind, link }, index) => (
          <a
            key={link}
            id={`destination-${index}`}
            role="option"
            aria-selected={index === at}
            href={link}
            onClick={onChosen}
          >
            {title}
            <span className="muted">{kind}</span>
          </a>
        ))}
      </div>
      {found.length === 0 && <p className="muted none">Nothing has that name.</p>}
    </>
  );
}
