import { Activity, Bot, Hand, KeyRound, LayoutGrid, ScrollText } from 'lucide-react';

export const SECTIONS = [
  { path: '', title: 'Overview', icon: LayoutGrid },
  { path: 'traffic', title: 'Traffic', icon: Activity },
  { path: 'approvals', title: 'Approvals', icon: Hand },
  { path: 'services', title: 'Services', icon: KeyRound },
  { path: 'agents', title: 'Agents', icon: Bot },
  { path: 'policies', title: 'Policies', icon: ScrollText },
];
