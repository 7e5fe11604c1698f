import { toText } from '../redact/plaintext.ts';
import type { Redactor } from '../redact/redactor.ts';
import type { Entry, Result, Use } from './record.ts';

const MAX_FIELD_LENGTH = 2048;
const CUT = '...[cut]';
const MAX_REMEMBERED = 512;

/** Printable ASCII, without the two characters that JSON escapes. */
const PLAIN = /^[ !#-[\]-~]*$/;

interface Remembered {
  readonly entry: Entry;
  readonly tail: string;
  /** The redactor's, when the tail was masked. */
  readonly lessons: number;
}

/**
 * Makes journal lines. Everything that came from outside is masked on the way in. What differs from call to call
 * comes first, before `kind` and before `outcome`, and `LineReader` relies on that.
 */
export class LineWriter {
  readonly #redactor: Redactor;
  /** The last plain call to each host, and the end of its line. The next is most often the same. */
  readonly #remembered = new Map<string | undefined, Remembered>();

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  entry(id: number, time: number, entry: Entry): string {
    const own = `${field(',"path":', this.#wire(entry.path, this.#maskPath))}${field(',"query":', this.#wire(entry.query, this.#maskQuery))}`;
    return `{"id":${digitsOf(id)},"time":${time}${own},${this.#tail(entry)}`;
  }

  result(of: number, { outcome, status, ms, code, reason, fix, unsent, echoed }: Result): string {
    const start = `{"of":${digitsOf(of)}${ms === undefined ? '' : `,"ms":${Math.max(0, Math.round(ms))}`}`;
    if (status !== undefined && (code ?? reason ?? fix ?? unsent ?? echoed) === undefined)
      return `${start},"outcome":"${outcome}","status":${status}}`;
    const rest: Result = { outcome, status, code, reason: this.#text(reason), fix: this.#text(fix), unsent, echoed };
    return `${start},${JSON.stringify(rest).slice(1)}`;
  }

  #tail(given: Entry): string {
    const entry = {
      kind: given.kind,
      agent: given.agent,
      source: given.source,
      host: given.host,
      port: given.port,
      method: given.method,
      rule: given.rule,
      uses: given.uses,
      tools: given.tools,
      approval: given.approval,
      leaked: given.leaked,
      actor: given.actor,
      action: given.action,
      target: given.target,
      count: given.count,
    } satisfies Record<Exclude<keyof Entry, 'path' | 'query'>, unknown>;
    const { lessons } = this.#redactor;
    const last = this.#remembered.get(entry.host);
    if (last?.lessons === lessons && isSame(last.entry, entry)) return last.tail;
    const tail = JSON.stringify({
      ...entry,
      host: this.#wire(entry.host),
      method: this.#wire(entry.method),
      tools: entry.tools?.map((tool) => this.#text(tool)),
      target: this.#text(entry.target),
    }).slice(1);
    if (this.#remembered.size >= MAX_REMEMBERED) this.#remembered.clear();
    const copy = { ...entry, uses: entry.uses?.slice(), tools: entry.tools && [], leaked: entry.leaked && [] };
    this.#remembered.set(entry.host, { entry: copy, tail, lessons });
    return tail;
  }

  /** Masked before it is cut, since half a secret would no longer be recognised. */
  #wire(bytes: string | undefined, mask = this.#mask): string | undefined {
    if (bytes === undefined) return undefined;
    const { reach } = this.#redactor.known;
    const tooLong = bytes.length > MAX_FIELD_LENGTH + reach;
    // What will be cut off need not be read. The last stretch that is read may end in half a secret, and is dropped.
    const masked = tooLong ? `${mask(bytes.slice(0, MAX_FIELD_LENGTH + reach)).slice(0, -reach)}${CUT}` : mask(bytes);
    return cut(/[^\0-\x7f]/.test(masked) ? toText(masked) : masked);
  }

  readonly #mask = (bytes: string): string => this.#redactor.maskBytes(bytes);

  /** An agent must not be able to hide where it went inside something that has the shape of a key. */
  readonly #maskPath = (path: string): string => (this.#mask(path) === path ? path : this.#redactor.maskUrl(path));

  /** With its `?`, by which the first key is known for one. */
  readonly #maskQuery = (query: string): string => this.#mask(`?${query}`).replace(/^\?/, '');

  #text(text: string | undefined): string | undefined {
    return text === undefined ? undefined : cut(this.#redactor.mask(text));
  }
}

/** `opening` is the comma, the key and the colon. */
const field = (opening: string, text: string | undefined): string =>
  text === undefined ? '' : PLAIN.test(text) ? `${opening}"${text}"` : opening + JSON.stringify(text);

/** V8 writes a number this large as it would a fraction, which costs several times more than writing its two halves. */
function digitsOf(id: number): string {
  const high = Math.floor(id / 1e8);
  return high === 0 ? `${id}` : `${high}${`${1e8 + ((id - high * 1e8) | 0)}`.slice(1)}`;
}

const cut = (text: string): string =>
  text.length > MAX_FIELD_LENGTH ? `${text.slice(0, MAX_FIELD_LENGTH)}${CUT}` : text;

/** Other lists than `uses` are rare, and count as different. */
function isSame(a: Entry, b: Entry): boolean {
  for (const key in b) if (key !== 'uses' && a[key as keyof Entry] !== b[key as keyof Entry]) return false;
  return a.uses?.length === b.uses?.length && (b.uses ?? []).every((use, index) => isSameUse(use, a.uses?.[index]));
}

const isSameUse = (a: Use, b: Use | undefined): boolean =>
  a.secret === b?.secret && a.version === b.version && a.slot === b.slot;
