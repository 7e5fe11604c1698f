import { SERVICES, servicesAt } from '../catalog/catalog.ts';
import { formatHost, parseHostPattern } from '../policy/hosts.ts';
import type { Ask } from './model.ts';
import { NOT_HTTP } from './names.ts';

const BLANK = /\$\{[^{}]*\}|\{\{[^{}]*\}\}|<[^<>]*>|\{[^{}]*\}|\$\w+/g;
const LONGEST_ADDRESS = 2048;

/** A blank in a host becomes a wildcard, which is shown and never bound. */
export function hostOf(authority: string): string | undefined {
  const filled = authority.slice(0, LONGEST_ADDRESS).replace(BLANK, '*');
  const pattern = parseHostPattern(filled.replace(/^.*\*[^.]*/, '*'));
  return pattern && pattern.host !== '*' && pattern.port !== '*' ? formatHost(pattern) : undefined;
}

/** Where a URL, or a bare host, would have a credential sent. */
export function destinationOf(address: string): Pick<Ask, 'hosts' | 'obstacle'> {
  const text = address
    .slice(0, LONGEST_ADDRESS)
    .trim()
    .replace(/^\$\{\w+:-(.*)\}/, '$1')
    .replace(BLANK, '*');
  // A backslash ends the host, as it does for the clients that will read this URL.
  const [, scheme, authority = ''] = /^(?:([a-z][\w+.-]*):\/\/)?([^/\\?#]*)/i.exec(text) ?? [];
  const host = hostOf(authority.slice(authority.lastIndexOf('@') + 1));
  if (!host || (!scheme && !host.includes('.'))) return {};
  return { hosts: [host], ...(scheme && !/^(https|wss)$/i.test(scheme) && { obstacle: NOT_HTTP }) };
}

/** The last is a phrase in another script, which stands for a host. */
export const isTemplate = (host: string): boolean => /^\*|(^|[.-])(your|xxx)|^xn--[^.]*$/.test(host);

const FOR_PEOPLE =
  /^(console|dashboard|docs?|developers?|help|support|portal|platform|login|signup|accounts?|blog)[.-]/;
const KEY_PAGES = new Set([...SERVICES.values()].map(({ keyUrl }) => new URL(keyUrl).host));

/** Prose names consoles and manuals beside APIs. */
export const isForPeople = (host: string): boolean =>
  (FOR_PEOPLE.test(host) || KEY_PAGES.has(host)) && servicesAt(host).length === 0;
