import { useEffect, useState } from 'react';
import { fullTime } from '../format.ts';

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

const words = new Intl.RelativeTimeFormat('en', { style: 'narrow' });

export function useNow(everyMs: number): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

export function Relative({ time }: { time: string }) {
  const seconds = (Date.parse(time) - useNow(15_000)) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  const near = seconds > 5 ? 'within a minute' : 'just now';
  return (
    <time dateTime={time} title={fullTime(time)}>
      {unit && size ? words.format(Math.round(seconds / size), unit) : near}
    </time>
  );
}
