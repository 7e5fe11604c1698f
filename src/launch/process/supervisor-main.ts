/**
 * The command's parent, on the command's side of the sandbox. bubblewrap passes on no signals, and cannot tell an exit
 * code from a signal. The command's variables arrive by pipe, so they are on no command line and affect no other process.
 */
import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { CONTROL_FD, type Ending, type Job, type Order, RELAYED_SIGNALS, type Report } from './protocol.ts';

/** How long the two copies of a signal sent to the process group may be apart. */
const SAME_SIGNAL_MS = 1000;
const O_CLOEXEC = 0o2000000;

const control = new Socket({ fd: CONTROL_FD });
const report = (message: Report, then?: () => void): boolean => control.write(`${JSON.stringify(message)}\n`, then);
const end = (ended: Ending): boolean => report({ ended }, () => process.exit());

let command: ChildProcess | undefined;
let heard: { signal: NodeJS.Signals; at: number }[] = [];

for (const signal of RELAYED_SIGNALS) process.on(signal, () => command && heard.push({ signal, at: Date.now() }));

/** Ctrl-C goes to the whole group. If it came here, the command has it already, and many take a second one as "quit". */
function relay(signal: NodeJS.Signals): void {
  heard = heard.filter(({ at }) => Date.now() - at < SAME_SIGNAL_MS);
  const index = heard.findIndex((own) => own.signal === signal);
  if (index >= 0) heard.splice(index, 1);
  else command?.kill(signal);
}

/** A descriptor that some ancestor left open may be a socket or a folder of the host's. Node's own all close on exec. */
function closeInherited(): void {
  for (const descriptor of readdirSync('/proc/self/fdinfo').map(Number)) {
    try {
      const flags = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8'))?.[1] ?? '0';
      if (descriptor > CONTROL_FD && !(Number.parseInt(flags, 8) & O_CLOEXEC)) closeSync(descriptor);
    } catch {
      // The one that the listing itself was read through.
    }
  }
}

function start({ command: [program = '', ...args], env, files, confined }: Job): void {
  if (confined && process.platform === 'linux') closeInherited();
  // Written from in here: the agent owns its home, and could have left a link there to any file of the operator's.
  for (const [file, content] of Object.entries(files)) {
    try {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content, { flag: 'wx', mode: 0o600 });
    } catch {
      // The agent has a file of its own there.
    }
  }
  const failed = (error: unknown): boolean => end({ failed: (error as NodeJS.ErrnoException).code ?? 'EINVAL' });
  try {
    command = spawn(program, args, { env, stdio: 'inherit' });
    command.on('error', failed).on('exit', (code, signal) => end({ code, signal }));
  } catch (error) {
    failed(error);
  }
}

createInterface(control)
  .on('error', () => {})
  .on('line', (line) => {
    const order: Order = JSON.parse(line);
    if ('job' in order) start(order.job);
    // A moment later, so that this process's own copy of the signal has been handled.
    else setTimeout(relay, 10, order.signal);
  });

// `standin run` was killed, and the command must not outlive it.
control.once('close', () => {
  command?.kill('SIGKILL');
  process.exit(1);
});
report({ ready: true });
