import { fileURLToPath } from 'node:url';
import { Program, run } from './programs.ts';

export const ENTRY = fileURLToPath(new URL('../../dist/standin.cjs', import.meta.url));

type Envelope<T> = { ok: true; data: T } | { ok: false; error: { code: string; message: string } };

/** The built Standin, with its state in one folder. */
export class Installation {
  readonly env: NodeJS.ProcessEnv;

  constructor(
    readonly folder: string,
    settings: NodeJS.ProcessEnv = {},
  ) {
    // Inherited settings would take Standin off its defaults, or point these commands at a real vault.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('STANDIN_'));
    this.env = { ...Object.fromEntries(inherited), ...settings, STANDIN_HOME: folder };
  }

  async command<T>(args: string[], input?: string): Promise<T> {
    return dataOf<T>(JSON.parse(await run(process.execPath, [ENTRY, ...args, '--json'], { env: this.env, input })));
  }

  async serve(core: number): Promise<{ program: Program; adminUrl: string }> {
    const nodeFlags = process.env.BENCH_NODE_FLAGS?.match(/\S+/g) ?? [];
    const serve = ['serve', '--proxy', '127.0.0.1:0', '--admin', '127.0.0.1:0', '--json'];
    const program = new Program(process.execPath, [...nodeFlags, ENTRY, ...serve], { core, env: this.env });
    return { program, ...dataOf<{ adminUrl: string }>(await program.next()) };
  }
}

function dataOf<T>(envelope: Envelope<T>): T {
  if (!envelope.ok) throw new Error(`Standin answered ${envelope.error.code}: ${envelope.error.message}`);
  return envelope.data;
}
