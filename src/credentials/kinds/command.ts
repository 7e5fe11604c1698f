import { spawn } from 'node:child_process';
import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { codeOf } from '../../errors.ts';
import type { SourceKind } from '../kind.ts';
import { operatorEnvironment } from '../operator-environment.ts';
import { quote } from '../source-reply.ts';
import { cacheSecondsSchema, MAX_STORED_BYTES, storedValue } from './stored-value.ts';

const wordSchema = z.string().regex(/^[^\0]{0,8192}$/, 'is too long, or has a NUL');

const settings = z.strictObject({
  kind: z.literal('command'),
  /** Absolute, so that what runs does not depend on the server's PATH. */
  program: wordSchema.refine(isAbsolute, 'must be an absolute path'),
  args: z.array(wordSchema).max(256).default([]),
  /** An admin call, such as `connect`, has a minute in all. */
  timeoutSeconds: z.int().min(1).max(50).default(20),
  cacheSeconds: cacheSecondsSchema,
});

type Settings = z.output<typeof settings>;

/** How long a daemon that left the process group may hold the pipes open after the program has ended. */
const LINGER_MS = 1000;

interface Run {
  readonly stdout: Buffer;
  readonly stderr: Buffer;
  readonly fault: string | undefined;
}

function run({ program, args, timeoutSeconds }: Settings): Promise<Run> {
  // Detached, it leads a process group, and has no terminal to prompt on.
  const child = spawn(program, args, {
    cwd: '/',
    env: operatorEnvironment(process.env),
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const output = { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) };
  let fault: string | undefined;
  const killGroup = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // None of it is left.
    }
  };
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      child.stdout?.destroy();
      child.stderr?.destroy();
      resolve({ ...output, fault });
    };
    const abandon = (why: string): void => {
      fault ??= why;
      killGroup();
      finish();
    };
    let timer = setTimeout(abandon, timeoutSeconds * 1000, `did not finish within ${timeoutSeconds} s`);
    child.on('error', (error) => abandon(`could not be started (${codeOf(error)})`));
    child.on('exit', (code, signal) => {
      if (code !== 0) fault ??= signal ? `was ended by ${signal}` : `exited with ${code}`;
      killGroup();
      clearTimeout(timer);
      timer = setTimeout(() => setImmediate(finish), LINGER_MS);
    });
    child.on('close', finish);
    // There are no pipes if the process is out of file descriptors.
    for (const name of ['stdout', 'stderr'] as const) {
      child[name]?.on('data', (chunk: Buffer) => {
        if (output[name].length <= MAX_STORED_BYTES) output[name] = Buffer.concat([output[name], chunk]);
        if (output.stdout.length > MAX_STORED_BYTES) abandon(`printed over ${MAX_STORED_BYTES} bytes`);
      });
    }
  });
}

/** What a program prints, such as a password manager's or a cloud's CLI. */
export const command: SourceKind<Settings> = {
  settings,
  localOnly: true,
  async obtain({ settings }) {
    const { stdout, stderr, fault } = await run(settings);
    if (!fault) return storedValue(stdout, settings.cacheSeconds);
    // A script that traces itself repeats its output on stderr.
    const printed = [...new Set(stdout.toString().match(/[^\s"']{8,}/g))];
    const said = stdout.length > MAX_STORED_BYTES ? '' : quote(stderr.toString(), printed);
    throw new Error(`${settings.program} ${fault}${said && `: ${said}`}`);
  },
};
