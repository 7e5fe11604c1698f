import { Ban, ChevronRight, EyeOff, Hand, KeyRound, type LucideIcon, ShieldAlert } from 'lucide-react';
import { useState } from 'react';
import { useQueue, useRead, useSecrets } from '../../api/queries.ts';
import { plural } from '../../format.ts';
import { linkTo } from '../../router.ts';
import type { Tone } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { troubleOf } from '../services/health.tsx';
import type { SummaryProps } from './totals.tsx';

const SHOWN_AT_FIRST = 6;

type Item = readonly [icon: LucideIcon, tone: Tone, title: string, detail: string, link: string];

function useItems({ summary: { attention }, traffic }: SummaryProps): Item[] {
  const { waiting = 0, agents = [] } = useQueue().data ?? {};
  const secrets = useSecrets().data?.secrets ?? [];
  const warnings = useRead('status', {}, { refetchInterval: false }).data?.warnings ?? [];
  const place = ({ agent, host }: { agent: string | null; host: string }) => ({ agent: agent ?? undefined, host });
  return [
    ...(waiting
      ? [
          [
            Hand,
            'info',
            `${plural(waiting, 'request')} to approve`,
            `From ${agents.join(', ')}`,
            linkTo('approvals'),
          ] as const,
        ]
      : []),
    ...attention.leaked.map(
      (row): Item => [
        ShieldAlert,
        'bad',
        `${row.agent} holds the real key of ${row.secret}`,
        `It sent the key to ${row.host}. Rotate it.`,
        linkTo(`services/${row.secret}`),
      ],
    ),
    ...secrets.flatMap((secret): Item[] => {
      const trouble = troubleOf(secret);
      const link = linkTo(`services/${secret.name}`);
      return trouble
        ? [[KeyRound, trouble.tone, `The ${secret.name} key is ${trouble.label.toLowerCase()}`, trouble.cause, link]]
        : [];
    }),
    ...warnings.map((warning): Item => [ShieldAlert, 'warn', 'Check the certificate authority', warning, linkTo('')]),
    ...attention.echoed.map(
      (row): Item => [
        EyeOff,
        'warn',
        `${row.host} echoed the ${row.secret} key`,
        `Scrubbed ${plural(row.total, 'time')} before it reached ${row.agent}.`,
        traffic({ ...place(row), flag: 'echoed' }),
      ],
    ),
    ...attention.newlyRefused.map(
      (row): Item => [
        Ban,
        'warn',
        `${row.agent} was refused at ${row.host}`,
        `${plural(row.total, 'request')}, and none in the week before.`,
        traffic({ ...place(row), outcome: 'refused', code: row.code ?? undefined }),
      ],
    ),
  ];
}

export function Attention(props: SummaryProps) {
  const items = useItems(props);
  const [all, setAll] = useState(false);
  const more = items.length > SHOWN_AT_FIRST && (
    <button type="button" className="button quiet small" onClick={() => setAll(!all)}>
      {all ? 'Show fewer' : `Show all ${items.length}`}
    </button>
  );
  return (
    <Card title="Needs attention" actions={more}>
      {items.length === 0 && <p className="muted none">Nothing needs you right now.</p>}
      <ul className="attention">
        {items.slice(0, all ? undefined : SHOWN_AT_FIRST).map(([Icon, tone, title, detail, link]) => (
          <li key={title + link}>
            <a href={link}>
              <Icon className={tone} />
              <span>
                <strong>{title}</strong>
                <span className="muted">{detail}</span>
              </span>
              <ChevronRight />
            </a>
          </li>
        ))}
      </ul>
    </Card>
  );
}
