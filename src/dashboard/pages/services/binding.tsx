import type { Secret } from '../../api/types.ts';
import { plural } from '../../format.ts';
import { Card } from '../../ui/card.tsx';
import { Chips, Facts } from '../../ui/facts.tsx';
import { KINDS } from './value-fields.tsx';

const FOREIGN = { refuse: 'Refused', replace: 'Replaced', pass: 'Passed on' };

/** A slot as it looks in a request. */
function asWritten(slot: Secret['slots'][number]): string {
  if (slot.type === 'header') return `${slot.name}: ${slot.format}`;
  if (slot.type === 'query') return `?${slot.key}={value}`;
  if (slot.type === 'path') return slot.template;
  if (slot.type !== 'basic') return `${slot.field}: {value} in the ${slot.type}`;
  return slot.half === 'user' ? `Basic {value}:${slot.other ?? ''}` : `Basic ${slot.other ?? ''}:{value}`;
}

export function Binding({ secret }: { secret: Secret }) {
  const { kind, hosts, paths, slots, env, source, ageDays, maxAgeDays } = secret;
  const usual = kind === 'aws' ? 'None: it signs requests' : 'Authorization, and the usual API-key headers';
  const scopes = Array.isArray(source?.scopes) ? source.scopes : [];
  return (
    <Card title="Binding" hint="The value is write-only, and goes nowhere else.">
      <div className="binding">
        <Facts
          items={{
            Hosts: <Chips items={hosts} />,
            Paths: paths.length > 0 && <Chips items={paths} />,
            Slots: slots.length > 0 ? <Chips items={slots.map(asWritten)} /> : usual,
            Variables: env.length > 0 && <Chips items={env} />,
            'Token URL': typeof source?.tokenUrl === 'string' && <code>{source.tokenUrl}</code>,
            Scopes: scopes.length > 0 && <Chips items={scopes} />,
            Kind: KINDS[kind] ?? kind,
            'Other keys': FOREIGN[secret.foreign],
            Addresses: secret.allowPrivate ? 'Public or private' : 'Public only',
            'Extra CA': secret.upstreamCa,
            Age: `${plural(ageDays, 'day')}${maxAgeDays ? `, of ${maxAgeDays} at most` : ''}`,
          }}
        />
      </div>
    </Card>
  );
}
