import { styleText } from 'node:util';
import type { Problem } from '../errors.ts';
import { Redactor } from '../redact/redactor.ts';
import { spellOut, UNSEEN } from '../unseen.ts';
import { VERSION } from '../version.ts';

type Style = Parameters<typeof styleText>[0];

export const printable = (text: string): string => text.replace(UNSEEN, spellOut);

export const printableLines = (text: string): string => text.trimEnd().replace(/[^\n]+/g, printable);

/** Everything a command prints goes through here, and so through the redactor. */
export class Output {
  /** Commands that read a key, or open the vault, teach it or replace it. */
  redactor = new Redactor();
  command = '';

  constructor(readonly json: boolean) {}

  /** The result: one envelope, or text for people. */
  result<Data>(data: Data, render: (data: Data) => string): void {
    if (this.json) this.#write(process.stdout, this.#stringify({ ok: true, data }));
    else this.line(render(data));
  }

  /** For the commands whose job is to print a Standin token. */
  resultWithToken<Data>(data: Data, text: string): void {
    this.#write(process.stdout, this.json ? JSON.stringify(this.#envelope({ ok: true, data })) : text);
  }

  line(text: string): void {
    this.#write(process.stdout, this.redactor.mask(text));
  }

  /** An aside for people, on standard error, so that it stays out of pipes. */
  note(text: string): void {
    if (!this.json) this.tell(text);
  }

  /** Also with `--json`, for what a person must read before the command can finish. */
  tell(text: string): void {
    this.#write(process.stderr, this.redactor.mask(text));
  }

  /** Reports a failure, and gives the exit code. Wrong input or set-up is fatal; the rest is operational. `data` is what a failed check found. */
  fail({ status, code, message, fix, retriable }: Problem, data?: object): number {
    if (!this.json) {
      this.note(
        `${paint('red', 'error:', process.stderr)} ${printable(this.redactor.mask(message))}\n${fix && `  ${printable(fix)}`}`.trimEnd(),
      );
      return 1;
    }
    const fatal = status === 400 || status === 413 || status === 500;
    const envelope = this.#stringify({ ok: false, error: { code, message, fix, retriable }, data });
    this.#write(fatal ? process.stderr : process.stdout, envelope);
    return fatal ? 1 : 0;
  }

  /** JSON leaves C1 controls and direction overrides as they are, and it is read on terminals too. */
  #stringify(outcome: object): string {
    return printable(this.redactor.stringify(this.#envelope(outcome)));
  }

  #envelope(outcome: object): object {
    return { ...outcome, metadata: { command: this.command, version: VERSION } };
  }

  #write(stream: NodeJS.WriteStream, text: string): void {
    stream.write(`${text}\n`);
  }
}

export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && stream.hasColors() ? styleText(style, text, { stream }) : text;
}

export type Cell = string | number | null | undefined | { readonly text: string; readonly style: Style };

const textOf = (cell: Cell): string => printable(typeof cell === 'object' && cell ? cell.text : String(cell ?? '-'));

/** A longer cell sticks out, so that one of them cannot widen every row. */
const WIDEST_COLUMN = 160;

/** Aligned columns. The last is not padded. */
export function columns(rows: readonly (readonly Cell[])[]): string {
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries())
      widths[index] = Math.max(widths[index] ?? 0, Math.min(textOf(cell).length, WIDEST_COLUMN));
  const draw = (cell: Cell, index: number, row: readonly Cell[]): string => {
    const text = index === row.length - 1 ? textOf(cell) : textOf(cell).padEnd(widths[index] as number);
    return typeof cell === 'object' && cell ? paint(cell.style, text) : text;
  };
  return rows.map((row) => row.map(draw).join('  ').trimEnd()).join('\n');
}

export function table(headings: readonly string[], rows: readonly (readonly Cell[])[], whenEmpty: string): string {
  return rows.length === 0 ? whenEmpty : columns([headings.map((text) => ({ text, style: 'bold' as const })), ...rows]);
}

/** Labels and values. Those with no value are left out. */
export function facts(items: Readonly<Record<string, Cell>>): string {
  const shown = Object.entries(items).filter(([, value]) => value !== undefined && value !== null && value !== '');
  return columns(shown.map(([text, value]) => [{ text, style: 'dim' }, value]));
}
