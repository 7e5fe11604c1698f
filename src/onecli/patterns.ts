import { StandinError } from '../errors.ts';
import { formatHost, parseHostPattern } from '../policy/hosts.ts';
import { pathSchema } from '../policy/schema.ts';

/** Something that OneCLI takes, and that would mean something else here or could not be kept safe. */
export const unmappable = (cause: string, fix: string): StandinError =>
  new StandinError(422, 'not_supported', cause, fix);

export function hostOf(hostPattern: string): string {
  const pattern = parseHostPattern(hostPattern.trim());
  if (pattern) return formatHost(pattern, null);
  throw unmappable(
    `"${hostPattern}" is not a host pattern that Standin can match.`,
    'Write api.acme.com, or *.acme.com with the star as the whole first label, and no scheme or path.',
  );
}

/** Nothing for every path. The two read a single star alike. */
export function pathOf(pathPattern: string | null | undefined): string | undefined {
  const path = pathPattern?.trim();
  if (!path || path === '*') return undefined;
  const cause = path.includes('**')
    ? '** would span segments here'
    : pathSchema.safeParse(path).error?.issues[0]?.message;
  if (cause === undefined) return path;
  throw unmappable(`The path pattern "${path}" cannot be used: ${cause}.`, 'Write it like /v1/* or /repos/*/issues.');
}
