const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });

export const count = (number: number): string => whole.format(number);
export const compact = (number: number): string => short.format(number);
export const plural = (number: number, noun: string): string => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
export const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

/** Made when it is first used, since that is slow. */
const formatter = (options: Intl.DateTimeFormatOptions) => {
  let format: Intl.DateTimeFormat | undefined;
  return (time: string | number): string => {
    format ??= new Intl.DateTimeFormat(undefined, { hourCycle: 'h23', ...options });
    return format.format(new Date(time));
  };
};

export const timeOfDay = formatter({ timeStyle: 'medium' });
export const hourAndMinute = formatter({ timeStyle: 'short' });
export const day = formatter({ month: 'short', day: 'numeric' });
export const fullTime = formatter({ dateStyle: 'medium', timeStyle: 'long' });

export const hostOf = ({ host, port }: { host: string | null; port: number | null }): string =>
  `${host?.includes(':') ? `[${host}]` : (host ?? '')}${port === null || port === 443 ? '' : `:${port}`}`;

/** The words of a field that takes a list. */
export const wordsIn = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);
