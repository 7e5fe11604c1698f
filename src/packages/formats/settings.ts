import { type Slot, slotSchema, VALUE_MARK } from '../../inject/slots.ts';
import { destinationOf } from '../addresses.ts';
import type { Ask, Contents, Setting } from '../model.ts';
import { NOT_HTTP, namesAddress, namesCredential, obstacleOf, stemOf } from '../names.ts';
import { type Literal, partOf, stringsOf, type Tree } from '../syntax/tree.ts';
import { kindOf, schemeLength, tokensIn, variablesIn } from '../values.ts';

/** What the surroundings of a value say about it. */
export type Scope = Omit<Ask, 'spot'> & Pick<Setting, 'server'>;

const LONGEST_URL = 4096;

export const validSlot = (slot: Slot): Slot | undefined => slotSchema.safeParse(slot).data;

export const headerSlot = (name: string, scheme = ''): Slot | undefined =>
  /^basic /i.test(scheme)
    ? { type: 'basic', half: 'password' }
    : validSlot({ type: 'header', name, format: scheme + VALUE_MARK });

function holdsCredential(key: string, text: string): boolean {
  const kind = kindOf(text);
  if (namesCredential(key)) return kind !== 'other';
  if (kind === 'placeholder') return !/(id|url|name|email|user|region)$/i.test(key);
  return kind === 'real' ? tokensIn(text)[0] === text : variablesIn(text).some(namesCredential);
}

/** Notes a named value for lint and, if it holds a credential, asks for that. Every format comes through here. */
export function readSetting(key: string, written: Literal, { server, ...scope }: Scope, contents: Contents): void {
  contents.settings.push({ key, value: written, server });
  if (/^[a-z][\w+.-]{0,32}:\/\//i.test(written.text) && kindOf(written.text.slice(0, 8)) !== 'reference') {
    readUrl(written, { labels: scope.labels, optional: scope.optional }, contents);
    return;
  }
  const value = partOf(written, schemeLength(written.text));
  if (!holdsCredential(key, value.text)) return;
  const variables = [...new Set([...variablesIn(value.text), ...(scope.variables ?? [])])];
  contents.ask({
    key,
    ...scope,
    spot: value,
    value,
    whole: server === 'plugin' || server === 'portable' ? written : undefined,
    variables,
    optional: scope.optional || value.text.endsWith(':-}'),
    obstacle: [scope.key ?? key, ...variables].map(obstacleOf).find(Boolean) ?? scope.obstacle,
  });
}

/** A password or a query value in a URL. */
export function readUrl(url: Literal, scope: Scope, contents: Contents): void {
  if (url.text.length > LONGEST_URL) return;
  const destination = { ...scope, server: undefined, ...destinationOf(url.text) };
  const [from, to] = /^[^/]*\/\/[^/:@]*:([^/@]+)@/d.exec(url.text)?.indices?.[1] ?? [];
  const decoded = (start: number, end: number): Literal => {
    const part = partOf(url, start, end);
    return { ...part, text: new URLSearchParams(`v=${part.text.replaceAll('+', '%2B')}`).get('v') as string };
  };
  if (from !== undefined && to !== undefined) {
    const obstacle = /^https:/i.test(url.text) ? obstacleOf('password') : NOT_HTTP;
    const value = decoded(from, to);
    contents.settings.push({ key: 'password', value });
    contents.ask({ ...destination, key: 'password in a URL', spot: value, value, obstacle });
  }
  for (const { 0: pair, 1: key = '', index } of url.text.matchAll(/[?&]([\w.-]{1,128})=[^&#\s]*/g)) {
    const value = decoded(index + key.length + 2, index + pair.length);
    if (!value.text.includes('://'))
      readSetting(key, value, { ...destination, slot: validSlot({ type: 'query', key }) }, contents);
  }
}

/** `ACME_BASE_URL` says where `ACME_API_KEY` goes. */
export function readVariables(entries: Tree['entries'], scope: Scope, contents: Contents): void {
  const addresses = new Map<string, Scope>();
  for (const [name, { text }] of entries) {
    const destination = namesAddress(name) ? destinationOf(text) : {};
    if (destination.hosts) addresses.set(stemOf(name), destination);
  }
  // A server's name tells whose key it is only if there is one key, or if the key's own name does not.
  const alone = entries.filter(([name]) => namesCredential(name)).length <= 1;
  for (const [name, value] of entries) {
    const stem = stemOf(name);
    const labels = alone || stem === '' ? scope.labels : [];
    readSetting(name, value, { ...scope, labels, variables: [name], ...addresses.get(stem) }, contents);
  }
}

export function readHeader(name: string, value: Literal, scope: Scope, contents: Contents): void {
  const scheme = value.text.slice(0, schemeLength(value.text));
  // The proxy adds the scheme to a bare placeholder, so its absence says nothing.
  const unknown = /^authorization$/i.test(name) && !scheme && kindOf(value.text) !== 'real';
  readSetting(name, value, { ...scope, slot: unknown ? undefined : headerSlot(name, scheme) }, contents);
}

/** A command's arguments: `-e NAME=value`, `--api-key value`, `--header 'Name: value'` and URLs. */
export function readArguments(list: Tree | undefined, scope: Scope, contents: Contents): void {
  const words = stringsOf(list);
  const variables: [string, Tree][] = [];
  for (const [index, word] of words.entries()) {
    const flag = words[index - 1]?.text ?? '';
    const [before, name] = /^(?:--env=)?(-{0,2}[A-Za-z_][\w.-]{0,127})(?:=|: ?(?!\/\/))/.exec(word.text) ?? [];
    const rest = partOf(word, before?.length ?? 0);
    if (name && /^(-H|--headers?)$/.test(flag)) readHeader(name, rest, scope, contents);
    else if (name?.startsWith('-')) readSetting(name, rest, scope, contents);
    else if (/^--[\w-]+$/.test(flag) && namesCredential(flag) && !word.text.startsWith('-'))
      readSetting(flag, word, scope, contents);
    else if (name && before?.endsWith('=')) variables.push([name, { ...word, ...rest }]);
    else if (!/^-/.test(word.text) && kindOf(word.text) !== 'placeholder')
      readSetting('argument', word, scope, contents);
  }
  readVariables(variables, scope, contents);
}
