import { Monitor, Moon, Sun } from 'lucide-react';
import { stored } from '../stored.ts';

const THEMES = {
  system: { icon: Monitor, next: 'dark' },
  dark: { icon: Moon, next: 'light' },
  light: { icon: Sun, next: 'system' },
} as const;

const theme = stored<keyof typeof THEMES>('standin.theme');

const apply = (): void => document.documentElement.setAttribute('data-theme', theme.get() ?? 'system');
theme.subscribe(apply);
apply();

export function ThemeButton() {
  const name = theme.useValue() ?? 'system';
  const { icon: Icon, next } = THEMES[name];
  const label = `Theme: ${name}`;
  return (
    <button
      type="button"
      className="button quiet icon"
      aria-label={label}
      title={label}
      onClick={() => theme.set(next)}
    >
      <Icon />
    </button>
  );
}
