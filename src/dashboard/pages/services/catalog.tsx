import { useState } from 'react';
import type { Service } from '../../api/types.ts';
import { linkTo } from '../../router.ts';
import { AS_TYPED } from '../../ui/fields.tsx';
import { Tile } from '../../ui/tile.tsx';

const Entry = ({ title, detail, link }: { title: string; detail: string | undefined; link: string }) => (
  <li>
    <a href={link}>
      <Tile name={title} />
      <span>
        <strong>{title}</strong>
        <span className="muted">{detail}</span>
      </span>
    </a>
  </li>
);

export function Catalog({ services }: { services: readonly Service[] }) {
  const [text, setText] = useState('');
  const wanted = text.trim().toLowerCase();
  const found = services
    .filter(({ id, title, hosts }) => `${id} ${title} ${hosts}`.toLowerCase().includes(wanted))
    .sort((a, b) => a.title.localeCompare(b.title));
  return (
    <>
      <div className="row find">
        <input
          {...AS_TYPED}
          type="search"
          aria-label="Search the catalog"
          placeholder={`Search ${services.length} services`}
          onChange={({ target }) => setText(target.value)}
        />
        <a className="button" href={linkTo('connect', { custom: '1' })}>
          Connect another API
        </a>
      </div>
      <ul className="catalog">
        {found.map(({ id, title, hosts }) => (
          <Entry key={id} title={title} detail={hosts[0]} link={linkTo('connect', { service: id })} />
        ))}
      </ul>
      {found.length === 0 && (
        <p className="muted">The catalog has no such service. Any HTTPS API can be connected by its host.</p>
      )}
    </>
  );
}
