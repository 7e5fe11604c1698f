import type { Secret } from '../../api/types.ts';
import { plural } from '../../format.ts';
import { Card } from '../../ui/card.tsx';
import { Chips, Facts } from '../../ui/facts.tsx';
import { KINDS } from './value-fields.tsx';

const FOREIGN = { refuse: 'Refused', replace: 'Replaced', pass: 'Passed on' };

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
            Slots:
              slots.length > 0 ? (
                <Chips
                  items={slots.map(
                    ({ type, ...terms }) => `${type === 'header' ? '' : `${type} `}${Object.values(terms).join(': ')}`,
                  )}
                />
              ) : (
                usual
              ),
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
