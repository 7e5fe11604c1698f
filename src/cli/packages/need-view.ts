import type { Slot } from '../../inject/slots.ts';
import { isTemplate } from '../../packages/addresses.ts';
import { blockerOf, hostsOf, type Need } from '../../packages/needs.ts';
import { bindingOf, type Standing } from '../../packages/standing.ts';
import { kindOf } from '../../packages/values.ts';
import { shellQuote } from '../../shell.ts';
import { facts, paint, printable } from '../output.ts';
import { describeSlot } from '../words.ts';

function slotFlags(slot: Slot): string[] {
  if (slot.type === 'header') return ['--header', describeSlot(slot)];
  return slot.type === 'query' ? ['--query', slot.key] : ['--basic', ':{value}'];
}

/** What the operator would run. A host that the package is not to be believed on is left for the operator to fill in. */
function commandFor({ need, status, secret }: Standing, agent = 'AGENT'): string[] | undefined {
  if (status === 'connected') return ['agent', 'grant', agent, secret];
  if (status === 'disabled') return ['secret', 'enable', secret];
  if (status !== 'missing') return undefined;
  const { service, hosts, slots = [], env = [] } = bindingOf(need);
  const trusted = hosts?.length && !need.claimed && !hosts.some(isTemplate);
  const each = (flag: string, values: readonly string[]): string[] => values.flatMap((value) => [flag, value]);
  return [
    ...['connect', secret],
    ...(service && service !== secret ? ['--service', service] : []),
    ...(hosts ? each('--host', trusted ? hosts : ['HOST']) : []),
    ...slots.flatMap(slotFlags),
    ...each('--env', env),
    ...(need.oauth && !service ? ['--kind', 'oauth2', '--discover', 'URL'] : []),
    ...(need.oauth ? each('--scope', scopesToAsk(need)) : []),
    ...['--agent', agent],
  ];
}

/** READMEs shorten Google's scopes, and Google takes only the whole URL. */
export function scopesToAsk({ scopes, service }: Need): string[] {
  const isGoogle = service?.oauth?.authorizeUrl.startsWith('https://accounts.google.com/');
  const isShort = (scope: string): boolean => !/^(https:|(openid|email|profile)$)/.test(scope);
  return scopes.map((scope) => (isGoogle && isShort(scope) ? `https://www.googleapis.com/auth/${scope}` : scope));
}

function notesOn({ need, stored, status, namesake }: Standing): string[] {
  const kinds = new Set(need.asks.map(({ value }) => value && kindOf(value.text)));
  const blocker = blockerOf(need);
  const swappable = status !== 'unswappable';
  const read = need.asks
    .filter(({ value }) => !value || kindOf(value.text) === 'reference')
    .flatMap(({ variables }) => variables?.[0] ?? []);
  const unset = stored && read.find((name) => /^\w{1,128}$/.test(name) && !stored.env.includes(name));
  return [
    (!stored || need.claimed) && blocker,
    namesake &&
      `Its variable is that of your secret "${namesake.name}", which goes to ${namesake.hosts.join(', ')}. Do not give that key to another host.`,
    swappable &&
      kinds.has('real') &&
      `A real value is in the file.${blocker ? '' : ' `standin adopt` moves it into the vault.'}`,
    swappable && kinds.has('dummy') && 'Write placeholder in place of its dummy value, which the proxy would refuse.',
    unset && `Secret "${stored.name}" does not stand for ${unset}. Set ${unset}=placeholder for the agent.`,
    ...new Set(need.asks.map(({ note }) => note)),
  ].filter((note) => typeof note === 'string');
}

/** Every slot that the package would add is shown, or a harmless one could stand in front of another. */
export function authOf({ service, slots, oauth }: Need): string | undefined {
  const shown = service ? (service.slots.length > 0 ? service.slots : slots).slice(0, 1) : slots;
  return [...(oauth ? ['OAuth'] : []), ...(oauth && service ? [] : shown.map(describeSlot))].join(' or ') || undefined;
}

export function viewNeed(standing: Standing, agent: string | undefined) {
  const { need, status, stored } = standing;
  const command = commandFor(standing, agent);
  return {
    name: need.name,
    service: need.service?.id,
    title: need.service?.title ?? need.asks.find(({ labels }) => labels?.[0])?.labels?.[0] ?? need.name,
    hosts: hostsOf(need),
    status,
    optional: need.optional,
    secret: stored?.name,
    variables: need.variables,
    auth: authOf(need),
    scopes: need.scopes,
    // The catalog's word first: a package could point to a page of its own.
    whereToGet: need.service?.keyUrl ?? need.asks.find(({ whereToGet }) => whereToGet)?.whereToGet,
    /** The known service whose key it asks for on another host. */
    claims: need.claimed?.id,
    notes: notesOn(standing),
    command: command && ['standin', ...command].map(shellQuote).join(' '),
    sources: need.asks.map(({ spot: { file, start }, key }) => ({ file: file.path, line: file.lineAt(start), key })),
  };
}

export type NeedView = ReturnType<typeof viewNeed>;

const STYLES = { missing: 'red', disabled: 'red', connected: 'yellow', granted: 'green', unswappable: 'dim' } as const;

export function needText(view: NeedView): string {
  const status = view.status === 'unswappable' ? 'cannot be swapped' : view.status;
  const places = view.sources.slice(0, 3).map(({ file, line, key }) => `${file}:${line}${key ? ` (${key})` : ''}`);
  const details = facts({
    hosts: view.hosts.join(', '),
    auth: view.auth,
    scopes: view.scopes.join(', '),
    'asked in': places.join(', ') + (view.sources.length > 3 ? ` and ${view.sources.length - 3} more` : ''),
    secret: view.secret,
    'get it at': view.status === 'missing' ? view.whereToGet : undefined,
    next: view.command,
  });
  const notes = view.notes.map((note) => paint(view.claims ? 'red' : 'yellow', printable(note)));
  const heading = `${paint('bold', view.name)}: ${paint(STYLES[view.status], status)}${view.optional ? ', optional' : ''}`;
  return [heading, ...details.split('\n'), ...notes].join('\n  ');
}

/** For a package's README, in the columns that NanoClaw's templates use. */
export function serviceTable(views: readonly NeedView[]): string {
  const text = (own: string): string => printable(own).replace(/[\\|<>[\]`*]/g, '\\$&');
  const code = (items: readonly string[]): string =>
    items.map((item) => `\`${printable(item).replace(/[`|]/g, '')}\``).join(', ');
  const styleOf = ({ auth = 'API key' }: NeedView): string => auth.split(' or ').map(slotText).join(' or ');
  const slotText = (auth: string): string => {
    const [, key] = /^query (.*)/.exec(auth) ?? [];
    if (key) return `${code([key])} query parameter`;
    const header = auth.replace(/:? \{value\}$/, '');
    return header === auth ? text(auth) : `${code([header])} header`;
  };
  const rows = views
    .filter(({ status }) => status !== 'unswappable')
    .map((view) => [
      text(view.title) + (view.optional ? ' (optional)' : ''),
      code(view.hosts),
      styleOf(view),
      code(view.scopes),
      text(view.whereToGet ?? ''),
    ]);
  const headings = ['Service', 'API host to match', 'Auth style', 'Scopes', 'Where to get the key'];
  return [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
