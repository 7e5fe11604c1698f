import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { isatty } from 'node:tty';
import { programFile } from '../../package-files.ts';
import { CONTROL_FD, type Ending, type Job, type Order, RELAYED_SIGNALS, type Report } from './protocol.ts';

export const SUPERVISOR = programFile('sandbox-supervisor');

const LONGEST_REPORT = 1024;

/** Job control needs the command in the terminal's session and in this process's group. */
export const onTerminal = (): boolean => [0, 1, 2].some(isatty);

/** `standin run`'s end of a supervisor. The command can tamper with the other end, so a report is only ever a status. */
export class Supervised {
  /** False if the supervisor never came up. */
  readonly ready: Promise<boolean>;
  readonly #child: ChildProcess;
  readonly #control: Socket;
  readonly #ended: Promise<Ending>;

  constructor(child: ChildProcess) {
    this.#child = child;
    this.#control = (child.stdio[CONTROL_FD] as Socket).on('error', () => {}).setEncoding('utf8');
    let heard = '';
    this.#control.on('data', (text: string) => {
      heard = (heard + text).slice(-LONGEST_REPORT);
    });
    const closed = new Promise((resolve) => this.#control.once('close', resolve));
    const exited = new Promise<Ending>((resolve) =>
      child.once('exit', (code, signal) => resolve({ code, signal })).on('error', () => resolve({ code: 1 })),
    );
    this.ready = new Promise((resolve) => {
      this.#control.once('data', () => resolve(true));
      void exited.then(() => resolve(false));
    });
    this.#ended = Promise.all([exited, closed]).then(([ending]) => endingIn(heard) ?? ending);
  }

  /** Starts the command, and passes signals on until it ends. */
  async run(job: Job): Promise<Ending> {
    const send = (order: Order): boolean => this.#control.write(`${JSON.stringify(order)}\n`);
    const relay = (signal: NodeJS.Signals): boolean => send({ signal });
    for (const signal of RELAYED_SIGNALS) process.on(signal, relay);
    send({ job });
    try {
      return await this.#ended;
    } finally {
      for (const signal of RELAYED_SIGNALS) process.off(signal, relay);
    }
  }

  close(): void {
    this.#control.destroy();
    if (this.#child.connected) this.#child.disconnect();
    this.#child.kill('SIGKILL');
  }
}

function endingIn(reports: string): Ending | undefined {
  try {
    const last: Report = JSON.parse(reports.trimEnd().split('\n').at(-1) as string);
    return 'ended' in last ? { ...last.ended } : undefined;
  } catch {
    return undefined;
  }
}
