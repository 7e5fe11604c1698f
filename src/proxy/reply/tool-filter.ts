import { Refusal } from '../../errors.ts';
import type { Action } from '../../policy/compiled-rule.ts';
import { deniesTool } from '../../policy/decide.ts';
import { Illegible } from '../../policy/mcp.ts';
import { withoutTools } from '../../policy/tool-list.ts';
import type { ByteString } from '../../redact/plaintext.ts';
import type { Exchange } from '../exchange.ts';
import { overLimit } from '../quota.ts';
import type { Route } from '../snapshot.ts';

export interface Hiding {
  readonly hidden: (tool: string) => boolean;
  /** The request asked for the list. Otherwise one can come only in an event stream, as the answer to another. */
  readonly asked: boolean;
}

/** Absent if no list of tools can come in reply. A stream can outlive a policy, so the route is asked for each time. */
export function hidingFor(action: Action, route: () => Route): Hiding | undefined {
  const has = (wanted: string): boolean => action.messages?.some(({ kind }) => kind === wanted) ?? false;
  if (!has('list') && !has('none')) return undefined;
  return { asked: has('list'), hidden: (tool) => deniesTool(route().policy, action, tool) };
}

const BOM = '\xef\xbb\xbf';
const LINE_END = /\r\n?|\n/g;
const DATA = /^(?:\xef\xbb\xbf)?data(?:: ?|$)/;
/** What a line or a chunk takes while it is held, beside its bytes. An event can be millions of empty lines. */
const PIECE_BYTES = 64;

const unfilterable = (cause: string): Refusal =>
  new Refusal(
    502,
    'undecodable_reply',
    `Denied tools cannot be taken out of the reply, so it is withheld: ${cause}.`,
    'Have the server give its list in pages.',
    false,
  );

/** Takes denied tools out of an MCP server's lists, so that a model does not plan with them. */
export class ToolFilter {
  readonly #exchange: Exchange;
  readonly #hidden: Hiding['hidden'];
  readonly #inEvents: boolean;
  /** The unfinished line, or all of a JSON body so far. */
  #rest: ByteString = '';
  /** The event's lines from its first `data` on, with their ends. */
  #lines: ByteString[] = [];
  #reserved = 0;
  #afterReturn = false;

  static for(exchange: Exchange, { hidden, asked }: Hiding, contentType = ''): ToolFilter | undefined {
    const inEvents = /^text\/event-stream/i.test(contentType);
    return inEvents || (asked && /json/i.test(contentType)) ? new ToolFilter(exchange, hidden, inEvents) : undefined;
  }

  private constructor(exchange: Exchange, hidden: Hiding['hidden'], inEvents: boolean) {
    this.#exchange = exchange;
    this.#hidden = hidden;
    this.#inEvents = inEvents;
  }

  /** What can be passed on now. */
  push(chunk: Buffer): Buffer {
    const text = chunk.toString('latin1');
    let ready = '';
    let from = 0;
    const linesBefore = this.#lines.length;
    if (this.#inEvents && text !== '') {
      // The second half of a CRLF that was split between chunks is no blank line.
      if (this.#afterReturn && text[0] === '\n') {
        from = 1;
        if (this.#lines.length > 0) this.#lines[this.#lines.length - 1] += '\n';
        else ready = '\n';
      }
      for (const { 0: end, index } of text.matchAll(LINE_END)) {
        if (index < from) continue;
        ready += this.#takeLine(this.#rest + text.slice(from, index), end);
        this.#rest = '';
        from = index + end.length;
      }
      this.#afterReturn = text.endsWith('\r');
    }
    this.#rest += text.slice(from);
    if (ready !== '') {
      this.#exchange.release(this.#reserved);
      this.#reserved = 0;
    }
    const pieces = this.#lines.length - (ready === '' ? linesBefore : 0) + (this.#rest === '' ? 0 : 1);
    return Buffer.from(this.#hold(text.length + pieces * PIECE_BYTES) ? ready : '', 'latin1');
  }

  /** Clients drop an event that never ended, so it goes as it is. */
  flush(): Buffer {
    if (this.#inEvents) return Buffer.from(this.#lines.join('') + this.#rest, 'latin1');
    const mark = this.#rest.startsWith(BOM) ? BOM : '';
    return Buffer.from(mark + this.#filter(this.#rest.slice(mark.length)), 'latin1');
  }

  /** A message is parsed whole, so it has the limit of a request's body and not the larger one of a scrubbed message. */
  #hold(bytes: number): boolean {
    const exchange = this.#exchange;
    const limit = exchange.limits.bufferedBodyBytes;
    this.#reserved += bytes;
    if (this.#reserved > limit) exchange.refuse(overLimit(502, 'bufferedBodyBytes', limit));
    return exchange.holdMessage(bytes, this.#reserved);
  }

  #filter(message: ByteString): ByteString {
    try {
      return withoutTools(message, this.#hidden);
    } catch (error) {
      if (!(error instanceof Illegible)) throw error;
      this.#exchange.refuse(unfilterable(error.message));
      return '';
    }
  }

  #takeLine(line: ByteString, end: string): ByteString {
    if (line === '') return this.#takeEvent() + end;
    if (this.#lines.length === 0 && !DATA.test(line)) return line + end;
    this.#lines.push(line + end);
    return '';
  }

  #takeEvent(): ByteString {
    const lines = this.#lines;
    this.#lines = [];
    const isData = (line: ByteString): boolean => DATA.test(line.replace(/\r?\n?$/, ''));
    const data = lines
      .filter(isData)
      .map((line) => line.replace(/\r?\n?$/, '').replace(DATA, ''))
      .join('\n');
    const shown = this.#filter(data);
    if (shown === data) return lines.join('');
    // Ended as the last line was, so that the blank line after them stays one.
    const end = /\r\n$|[\r\n]$/.exec(lines.at(-1) as string)?.[0];
    const others = lines.filter((line) => !isData(line));
    return [...others, ...shown.split('\n').map((line) => `data: ${line}${end}`)].join('');
  }
}
