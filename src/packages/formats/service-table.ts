import type { Slot } from '../../inject/slots.ts';
import { hostOf, isForPeople } from '../addresses.ts';
import type { Ask, Contents } from '../model.ts';
import { namesCredential, obstacleOf, stemOf, VARIABLE_NAME, wordsOf } from '../names.ts';
import type { TextFile } from '../source/text-file.ts';
import { codeSpans, plain, type Row, type Section, sectionsOf } from '../syntax/markdown.ts';
import { headerSlot, validSlot } from './settings.ts';

/** Authors name their columns freely. The first pattern that fits a heading decides. */
const FIELDS = [
  ['scopes', /scope|permission/],
  ['where', /where|how to|\bget\b|obtain|console|dashboard|sign ?up|docs|link/],
  ['host', /\bhosts?\b|hostname|domain|endpoint|base url/],
  ['variable', /\benv\b|variable|\bvar\b/],
  ['auth', /\bauth|credential|header|\bkey\b|token|secret|setup|inject/],
  ['required', /required|optional|needed/],
  ['service', /service|tool|provider|integration|connector|server|\bapp\b|\bapi\b|name|platform|source|system/],
] as const;

type Field = (typeof FIELDS)[number][0];
type Description = Partial<Record<Field, string>>;

const fieldOf = (heading: string): Field | undefined =>
  FIELDS.find(([, pattern]) => pattern.test(plain(heading).toLowerCase()))?.[0];

const NOTHING =
  /^(n\/?a|none|no\b|not (needed|required)|keyless|public|[-–—]|$)|provided by the runtime|no (api )?(key|auth|credential)/i;
const HOST =
  /(?<![\w@/.*>}-])(?:https?:\/\/)?((?:(?:[a-z\d*-]|<[\w -]{1,40}>|\{[\w-]{1,40}\}){1,63}\.){1,8}[a-z]{2,24}(?::\d{1,5})?|localhost:\d{1,5})(?![\w@-])/gi;
const FILE_NAME = /\.(md|json|js|ts|py|ya?ml|txt|toml|env)$/;

function hostsIn(cell: string): string[] {
  const spans = codeSpans(cell).join(' ');
  const hostsOf = (text: string): string[] =>
    Array.from(text.matchAll(HOST), ([, own]) => hostOf(own as string) ?? []).flat();
  const hosts = hostsOf(spans).length > 0 ? hostsOf(spans) : hostsOf(plain(cell));
  return [...new Set(hosts)].filter((host) => !isForPeople(host) && !FILE_NAME.test(host));
}

function slotIn(cell: string): Slot | undefined {
  const text = plain(cell);
  const name = codeSpans(cell)[0]?.match(/[\w-]+/)?.[0] ?? /\b\w+[-_][\w-]+/.exec(text)?.[0];
  if (/query/i.test(text)) return name ? validSlot({ type: 'query', key: name }) : undefined;
  const scheme =
    /\b(Bearer|Basic)\b/i.exec(text)?.[1] ?? /Authorization: ?([A-Za-z][\w-]*)(?=[ ,;)]|$)/.exec(text)?.[1];
  if (scheme) return headerSlot('Authorization', `${scheme} `);
  return name && (/header/i.test(text) || /^x-/i.test(name) || text.startsWith(`${name}:`))
    ? headerSlot(name)
    : undefined;
}

const MAX_SCOPES = 200;

const isScope = (word: string): boolean => /^[a-z][\w./:-]{1,200}$/i.test(word) && !FILE_NAME.test(word);

/** Only a bare list is taken for scopes. Prose also names the ones never to grant, so it is passed on as it is. */
function scopesIn(cell: string): Pick<Ask, 'scopes' | 'note'> {
  const text = plain(cell);
  if (NOTHING.test(text)) return {};
  const words = text.split(/[\s,;+]+/).filter((word) => !/^(and|)$/.test(word));
  const marked = new Set(codeSpans(cell).flatMap((span) => span.split(/[\s,]+/)));
  const isList = words.every(
    (word) => isScope(word) && (words.length === 1 || marked.has(word) || /\w[.:/_]\w/.test(word)),
  );
  return isList ? { scopes: words } : { note: `The package says of its permissions: ${text}` };
}

/** A list that follows the word "scopes" under a heading, as code. */
function scopesUnder({ lines }: Section): string[] {
  const from = lines.findIndex(({ text, code }) => !code && /\bscopes?\b[^.]*:\s*$/i.test(plain(text)));
  const listed = from < 0 ? [] : lines.slice(from + 1).map(({ text }) => plain(text).replace(/^- /, ''));
  const end = listed.findIndex((word) => !isScope(word));
  return listed.slice(0, end < 0 ? MAX_SCOPES : Math.min(end, MAX_SCOPES));
}

function askOf(description: Description, spot: Ask['spot']): Ask | undefined {
  const { service = '', host = '', auth = '', variable = '', scopes = '', where, required = '' } = description;
  const hosts = hostsIn(host);
  const variables = `${variable} ${auth} ${service}`.match(VARIABLE_NAME)?.filter(namesCredential) ?? [];
  const label = plain(service).replace(/\(.*/, '').trim();
  const keyless = auth !== '' && NOTHING.test(plain(auth));
  const keyed = hosts.length > 0 || (label !== '' && /oauth|bearer|basic|key|token|secret|header|\bpat\b/i.test(auth));
  if (variables.length === 0 && (keyless || !keyed)) return undefined;
  return {
    spot,
    labels: label ? [label] : [],
    variables: variables.slice(0, 1),
    hosts: hosts.length > 0 ? hosts : undefined,
    slot: slotIn(auth),
    oauth: /oauth/i.test(auth + host),
    ...scopesIn(scopes),
    whereToGet: where && plain(where.replace(/\]\((https:[^()]*)\)/g, ' ($1)]()')),
    optional: /optional/i.test(service + auth + required) || /^(no|❌)/i.test(plain(required)),
    obstacle: variables[0] ? obstacleOf(variables[0]) : undefined,
  };
}

type Described = readonly [Description, start: number];

function describe(pairs: readonly (readonly [Field | undefined, string | undefined])[]): Description {
  return Object.fromEntries(pairs.filter(([field, text]) => field && text !== undefined).reverse());
}

/** One service to a row, or one to the table with its fields down the side. */
function fromTable([head, ...rows]: readonly Row[], heading: string): Described[] {
  if (!head) return [];
  const side = describe(rows.map(({ cells }) => [fieldOf(cells[0] ?? ''), cells[1]]));
  if (head.cells.length === 2 && side.host && (side.auth || side.scopes || side.where))
    return [[{ service: heading, ...side }, head.start]];
  const fields = head.cells.map(fieldOf);
  if (!fields.includes('service') && !fields[0]) fields[0] = 'service';
  // A table of hosts alone could list anything.
  const aboutKeys =
    fields.includes('auth') ||
    fields.includes('variable') ||
    head.cells.some((cell) => /api host|host.*match/i.test(cell));
  if (!aboutKeys) return [];
  return rows.map(({ cells, start }) => [describe(cells.map((cell, index) => [fields[index], cell])), start]);
}

/** `**API host:** …` and its like. A field that comes again starts the next service. */
function fromLabels({ heading, lines }: Section): Described[] {
  const found: [Description, number][] = [];
  for (const { text, start, code } of lines) {
    const [, label, value] = /^[\s>*+-]{0,12}([A-Za-z][\w ()/]{1,40}?)\*{0,2}:\*{0,2}\s(.+)/.exec(text) ?? [];
    const field = code || !label || label.split(' ').length > 5 ? undefined : fieldOf(label);
    if (!field) continue;
    const last = found.at(-1)?.[0];
    if (last && last[field] === undefined) last[field] = value;
    else found.push([{ [field]: value }, start]);
  }
  // An endpoint with a remark about sign-in is a server's description, and asks for nothing.
  return found
    .filter(([{ host, auth = '' }]) => host && (slotIn(auth) || /oauth|api key/i.test(auth)))
    .map(([own, start]) => [{ service: heading, ...own }, start]);
}

/** `onecli secrets create --host-pattern … --header-name … --value-format …` */
function fromCommands(file: TextFile): Ask[] {
  return Array.from(file.text.matchAll(/onecli secrets create(?:\\\r?\n|[^\n]){0,1000}/g)).flatMap(
    ({ 0: command, index }) => {
      const flag = (name: string): string | undefined =>
        new RegExp(`--${name}[ =]+(?:"([^"]*)"|'([^']*)'|([^\\s\`]+))`)
          .exec(command)
          ?.findLast((group) => group !== undefined);
      const hosts = hostsIn(flag('host-pattern') ?? '');
      const [name, key, format = '{value}'] = [flag('header-name'), flag('param-name'), flag('value-format')];
      // Only a scheme may stand beside the value, since the format is printed in a command.
      const scheme = /^([\w =-]{0,32})\{value\}$/.exec(format)?.[1];
      const slot = name ? headerSlot(name, scheme) : key ? validSlot({ type: 'query', key }) : undefined;
      return hosts.length > 0 ? [{ spot: { file, start: index }, labels: [flag('name') ?? ''], hosts, slot }] : [];
    },
  );
}

/** The services that a README lists, however its author laid them out. */
export function readServiceTables(file: TextFile, contents: Contents): void {
  const sections = sectionsOf(file);
  const listedScopes = new Map<string, string[]>();
  for (const section of sections) {
    const scopes = scopesUnder(section);
    if (scopes.length > 0) for (const word of wordsOf(section.heading.toLowerCase())) listedScopes.set(word, scopes);
  }
  for (const section of sections) {
    const heading = section.heading.replace(/^\d+[.)] |[:(—–].*| - .*/g, '');
    for (const [description, start] of [
      ...section.tables.flatMap((rows) => fromTable(rows, heading)),
      ...fromLabels({ ...section, heading }),
    ]) {
      const ask = askOf(description, { file, start });
      if (ask)
        contents.ask(ask.scopes?.length ? ask : { ...ask, scopes: listedScopes.get(stemOf(ask.labels?.[0] ?? '')) });
    }
  }
  for (const ask of fromCommands(file)) contents.ask(ask);
}
