import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { scratchFile } from './scratch.ts';

const STOP_GRACE_MS = 15_000;
const running = new Set<Program>();
let shuttingDown = false;

export interface ProgramOptions extends Pick<SpawnOptions, 'cwd' | 'env' | 'uid' | 'gid'> {
  /** Confines the program, with all its threads and children, to this core. */
  core?: number;
  input?: string;
  /** Its standard output is a log, and goes where standard error does. */
  logsToStdout?: true;
}

/** Debian keeps servers in folders that are not on an ordinary user's PATH. */
export function findProgram(name: string, debianPackage?: string): string {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin', '/usr/lib/squid', '/usr/local/go/bin'];
  const path = folders.map((folder) => join(folder, name)).find(existsSync);
  const fix = debianPackage ? `Install it with: apt install ${debianPackage}` : 'Put it on the PATH.';
  if (!path) throw new Error(`${name} was not found. ${fix}`);
  return path;
}

/** A child process that ends with the benchmark. */
export class Program {
  readonly #name: string;
  readonly #child: ChildProcess;
  readonly #lines: AsyncIterableIterator<string>;
  readonly #ended: Promise<unknown>;
  // A file, so that a program's logging never waits on the harness.
  readonly #stderrFile = scratchFile('stderr');

  constructor(command: string, args: string[], { core, input, logsToStdout, ...options }: ProgramOptions = {}) {
    if (shuttingDown) throw new Error('The benchmark is stopping.');
    const pin = core === undefined ? [] : [findProgram('taskset', 'util-linux'), '-c', String(core)];
    const [file = command, ...rest] = [...pin, command, ...args];
    const stderr = openSync(this.#stderrFile, 'w');
    this.#name = basename(command);
    this.#child = spawn(file, rest, { ...options, stdio: ['pipe', logsToStdout ? stderr : 'pipe', stderr] });
    closeSync(stderr);
    this.#ended = new Promise((resolve) => this.#child.once('exit', resolve).once('error', resolve));
    this.#ended.then(() => running.delete(this));
    running.add(this);
    this.#lines = createInterface(this.#child.stdout ?? Readable.from([]))[Symbol.asyncIterator]();
    // A program that exits without reading is reported through its exit status.
    this.#child.stdin?.on('error', () => {}).end(input);
  }

  get pid(): number {
    if (this.#child.pid === undefined || !running.has(this)) throw this.failure('is not running');
    return this.#child.pid;
  }

  /** The next line of standard output, as JSON. */
  async next<T>(timeoutSeconds = 30): Promise<T> {
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), timeoutSeconds * 1000);
    const line = await this.#lines.next().finally(() => clearTimeout(timer));
    if (line.done) throw this.failure(this.#child.killed ? 'did not report in time' : 'ended early');
    return JSON.parse(line.value);
  }

  /** Waits for a successful exit and gives the rest of standard output. */
  async output(): Promise<string> {
    const lines: string[] = [];
    for await (const line of this.#lines) lines.push(line);
    await this.#ended;
    if (this.#child.exitCode !== 0) throw this.failure('failed');
    return lines.join('\n');
  }

  async stop(): Promise<void> {
    this.#child.kill('SIGTERM');
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), STOP_GRACE_MS);
    await this.#ended;
    clearTimeout(timer);
  }

  failure(what: string): Error {
    const lastWords = readFileSync(this.#stderrFile, 'utf8').trim().split('\n').slice(-15).join('\n');
    return new Error(`${this.#name} ${what}.\n${lastWords}`.trim());
  }
}

export function run(command: string, args: string[], options?: ProgramOptions): Promise<string> {
  return new Program(command, args, options).output();
}

export async function stopAllPrograms(): Promise<void> {
  shuttingDown = true;
  await Promise.all([...running].map((program) => program.stop()));
}
