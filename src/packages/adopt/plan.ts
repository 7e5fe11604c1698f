import { messageOf } from '../../errors.ts';
import { AUTH_HEADERS } from '../../inject/offers.ts';
import { placeholderFor } from '../../inject/placeholders.ts';
import { placeOf, type Slot } from '../../inject/slots.ts';
import { checkSlotValue } from '../../inject/value-check.ts';
import { Plaintext } from '../../redact/plaintext.ts';
import type { Hit } from '../lint/findings.ts';
import type { Ask, Spot } from '../model.ts';
import { blockerOf, type Need, namer, reachOf } from '../needs.ts';
import type { TextFile } from '../source/text-file.ts';
import { meets, type Stored } from '../standing.ts';
import type { Literal } from '../syntax/tree.ts';
import { kindOf } from '../values.ts';

/** One key that goes into the vault, or is there already. */
export interface Move {
  readonly need: Need;
  readonly value: string;
  readonly secret: string;
  readonly stored: Stored | undefined;
  readonly asks: readonly Ask[];
}

export interface Left {
  readonly spot: Spot;
  readonly key: string | undefined;
  readonly reason: string;
}

export interface Edit {
  readonly file: TextFile;
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** A plan that has more is no config, but a dump of keys. */
export const MAX_KEYS = 1000;

/** The proxy moves a placeholder from any usual auth header to the service's own, and from nowhere else. */
function fitsService({ service }: Need, slot: Slot | undefined): boolean {
  if (!service || !slot || (slot.type === 'header' && AUTH_HEADERS.has(slot.name.toLowerCase()))) return true;
  return [service, ...service.overrides].some(({ slots }) => slots?.some((own) => placeOf(own) === placeOf(slot)));
}

function reasonToLeave(
  need: Need,
  { value, slot }: Ask & { value: Literal },
  rival: Need | undefined,
): string | undefined {
  if (kindOf(value.text) === 'dummy') return 'It is a dummy.';
  const blocker = blockerOf(need);
  if (blocker) return blocker;
  if (rival)
    return `Its variable is also sent to ${rival.namedHosts.slice(0, 3).join(', ')}, where its secret would not go.`;
  if (!fitsService(need, slot)) return 'The catalog does not have its service take a key there.';
  if (need.oauth) return 'Its service takes an OAuth sign-in, and no fixed key.';
  if (slot?.type === 'basic') return 'It is a user and a password in base64. Connect the password with --basic.';
  if (value.end === undefined) return 'It is written with escapes, or over several lines.';
  if (/[\s{"]/.test(value.text)) return 'It is not a single word, as a key is.';
  try {
    checkSlotValue(new Plaintext(value.text), need.name, need.service ?? { slots: need.slots, overrides: [] });
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export type Candidate = Pick<Move, 'need' | 'value' | 'asks'>;

/** Sorts the values that stand where credentials go into those to move and those to leave. */
export function sortValues(needs: readonly Need[]): { candidates: Candidate[]; left: Left[] } {
  const candidates: Candidate[] = [];
  const left: Left[] = [];
  const readers = new Map<string | undefined, Need[]>();
  for (const need of needs) {
    const read = need.asks.filter(({ hosts, value }) => hosts && (!value || kindOf(value.text) === 'reference'));
    for (const name of new Set(read.flatMap(({ variables }) => variables?.[0] ?? [])))
      if (!readers.get(name)?.push(need)) readers.set(name, [need]);
  }
  for (const whole of needs) {
    // A plugin or skill that only asks for the key adds no host, slot or variable to it.
    const holders = new Set(
      whole.asks.filter(({ value }) => kindOf(value?.text ?? '') === 'real').map(({ origin }) => origin),
    );
    const need =
      holders.size > 0 ? { ...whole, ...reachOf(whole.asks.filter(({ origin }) => holders.has(origin))) } : whole;
    const byValue = new Map<string, Ask[]>();
    for (const ask of need.asks) {
      const { value, spot, key } = ask;
      if (!value || !['real', 'dummy'].includes(kindOf(value.text))) continue;
      const reason = reasonToLeave(
        need,
        { ...ask, value },
        readers.get(ask.variables?.[0])?.find((other) => other !== whole),
      );
      if (reason) left.push({ spot, key, reason });
      else if (!byValue.get(value.text)?.push(ask)) byValue.set(value.text, [ask]);
    }
    for (const [value, asks] of byValue) candidates.push({ need, value, asks });
  }
  return { candidates, left };
}

/** `holders` are the secrets that have each candidate's value. No secret that exists is changed. */
export function movesOf(
  candidates: readonly Candidate[],
  holders: readonly (readonly string[])[],
  secrets: readonly Stored[],
): Move[] {
  const taken = new Set(secrets.map(({ name }) => name));
  const freeName = namer((name) => taken.has(name));
  return candidates.map((candidate, index) => {
    const stored = secrets.find(
      (own) => holders[index]?.includes(own.name) && !own.disabled && meets(own, candidate.need),
    );
    return { ...candidate, stored, secret: stored?.name ?? freeName(candidate.need.name) };
  });
}

export const boundHostsOf = ({ stored, need }: Move): readonly string[] =>
  stored?.hosts ?? need.service?.hosts ?? need.namedHosts;

/** A plugin may hold only the plain word. Anywhere else, and wherever that could mean another key, the secret is named. */
export function editsOf(moves: readonly Move[], secrets: readonly Stored[]): Edit[] {
  const owners = new Map<string, Set<string>>();
  for (const { name, hosts } of [
    ...secrets,
    ...moves.map((move) => ({ name: move.secret, hosts: boundHostsOf(move) })),
  ])
    for (const host of hosts) owners.set(host, (owners.get(host) ?? new Set()).add(name));
  return moves.flatMap((move) => {
    const alone = boundHostsOf(move).every((host) => owners.get(host)?.size === 1);
    const named = placeholderFor(move.secret, move.need.service?.placeholderPrefix);
    return move.asks.map(({ value, whole, slot }) => {
      // The proxy puts a scheme back only into `Authorization`.
      const bare = whole?.text === value?.text || (slot?.type === 'header' && /^authorization$/i.test(slot.name));
      const { file, start, end } = (whole && alone && bare ? whole : value) as Literal;
      return { file, start, end: end as number, text: whole && alone ? 'placeholder' : named };
    });
  });
}

/**
 * Other copies of the moved keys. One in a comment of a file that is being rewritten goes too. Any other is only
 * listed, since it may be sent to a host that the secret is not bound to.
 */
export function copiesOf(found: readonly Hit[], edits: readonly Edit[]): { edits: Edit[]; left: Left[] } {
  const ends = new Map<TextFile, Set<number>>();
  for (const { file, end } of edits) ends.set(file, (ends.get(file) ?? new Set()).add(end));
  const copies: { edits: Edit[]; left: Left[] } = { edits: [], left: [] };
  for (const { spot, value = '' } of found) {
    const { file, start } = spot;
    const end = start + value.length;
    if (ends.get(file)?.has(end)) continue;
    const inComment = /(^|\n)[ \t]*(#|\/\/)[^\n]*$/.test(
      `${start > 512 ? 'x' : ''}${file.text.slice(Math.max(0, start - 512), start)}`,
    );
    if (ends.has(file) && inComment) copies.edits.push({ file, start, end, text: 'placeholder' });
    else copies.left.push({ spot, key: undefined, reason: 'It is another copy of a key. Remove it by hand.' });
  }
  return copies;
}
