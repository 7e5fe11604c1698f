import { closeSync, fstatSync, openSync, readdirSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder } from '../home.ts';

export type Written = (error?: Error) => void;

const SEGMENT_NAME = /^\d{12}\.jsonl$/;

/**
 * Append-only files of JSON lines. Lines gathered in one turn of the event loop go out in one write, and a caller
 * hears back only once the kernel has its line, which is what survives `kill -9`.
 */
export class Journal {
  readonly #folder: string;
  /** Finished segments, oldest first, waiting to be moved into the database. */
  readonly finished: string[];
  #number: number;
  #current: { readonly file: string; readonly descriptor: number; used: boolean };
  #lines = '';
  #waiting: Written[] = [];
  #scheduled = false;
  /** A write that failed may have left half a line. */
  #torn = false;

  constructor(folder: string) {
    makePrivateFolder(folder);
    const names = readdirSync(folder)
      .filter((name) => SEGMENT_NAME.test(name))
      .sort();
    this.#folder = folder;
    this.finished = names.map((name) => join(folder, name));
    this.#number = Number.parseInt(names.at(-1) ?? '0', 10);
    this.#current = this.#openNext();
  }

  append(line: string, written?: Written): void {
    this.#lines += `${line}\n`;
    if (written) this.#waiting.push(written);
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(this.flush);
  }

  readonly flush = (): void => {
    this.#scheduled = false;
    if (this.#lines === '') return;
    const bytes = Buffer.from(this.#torn ? `\n${this.#lines}` : this.#lines);
    const waiting = this.#waiting;
    this.#lines = '';
    this.#waiting = [];
    let failure: Error | undefined;
    try {
      this.#current.used = true;
      for (let done = 0; done < bytes.length;) done += writeSync(this.#current.descriptor, bytes, done);
    } catch (error) {
      failure = error as Error;
    }
    this.#torn = failure !== undefined;
    for (const written of waiting) written(failure);
  };

  /** After a failure it tries an empty line: a server that is sent no requests would never find that the disk is back. */
  writable(): boolean {
    if (this.#torn) {
      this.append('');
      this.flush();
    }
    return !this.#torn;
  }

  /** Finishes the current segment. The next is opened first, so running out of descriptors leaves one to write to. */
  rotate(): void {
    this.flush();
    const old = this.#current;
    if (!old.used && fstatSync(old.descriptor).nlink > 0) return;
    this.#current = this.#openNext();
    closeSync(old.descriptor);
    this.finished.push(old.file);
  }

  close(): void {
    this.flush();
    closeSync(this.#current.descriptor);
    if (this.#current.used) this.finished.push(this.#current.file);
    else rmSync(this.#current.file, { force: true });
    // A late line must fail, not land in whatever file gets the descriptor next.
    this.#current = { ...this.#current, descriptor: -1 };
  }

  #openNext(): { file: string; descriptor: number; used: boolean } {
    const file = join(this.#folder, `${String(++this.#number).padStart(12, '0')}.jsonl`);
    return { file, descriptor: openSync(file, 'ax', 0o600), used: false };
  }
}
