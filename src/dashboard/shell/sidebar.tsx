import { LogOut } from 'lucide-react';
import { signOut } from '../api/call.ts';
import { useQueue } from '../api/queries.ts';
import { session } from '../api/session.ts';
import logo from '../logo.svg';
import { linkTo } from '../router.ts';
import { Badge } from '../ui/badge.tsx';
import { Search } from './search.tsx';
import { SECTIONS } from './sections.ts';
import { ThemeButton } from './theme-button.tsx';

const BELONGS_TO: Readonly<Record<string, string>> = {
  connect: 'services',
  oauth: 'services',
  'new-policy': 'policies',
};

export function Sidebar({ section }: { section: string }) {
  const waiting = useQueue().data?.waiting ?? 0;
  const { actor, readOnly } = session.useValue() ?? {};
  const current = BELONGS_TO[section] ?? section;
  return (
    <header className="sidebar">
      <div className="brand">
        <img src={logo} alt="" width={22} height={22} />
        Standin
        {readOnly && <Badge>Read-only</Badge>}
      </div>
      <Search />
      <nav aria-label="Pages">
        {SECTIONS.map(({ path, title, icon: Icon }) => (
          <a key={path} href={linkTo(path)} aria-current={path === current ? 'page' : undefined}>
            <Icon />
            {title}
            {path === 'approvals' && waiting > 0 && <span className="waiting">{waiting}</span>}
          </a>
        ))}
      </nav>
      <div className="account">
        <span className="muted extra" title={`The audit trail calls this session: ${actor}`}>
          {actor?.replace(/^dashboard /, '')}
        </span>
        <ThemeButton />
        <button type="button" className="button quiet icon" aria-label="Sign out" title="Sign out" onClick={signOut}>
          <LogOut />
        </button>
      </div>
    </header>
  );
}
