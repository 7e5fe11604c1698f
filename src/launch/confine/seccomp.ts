import { constants } from 'node:os';

/** The numbers are the kernel's, from `linux/audit.h` and each architecture's `unistd.h`. */
interface Abi {
  readonly arch: number;
  readonly ioctl: number;
  readonly socket: number;
  /** `add_key`, `request_key` and `keyctl`. */
  readonly keyring: readonly number[];
}

const ABIS: Partial<Record<NodeJS.Architecture, Abi>> = {
  x64: { arch: 0xc000_003e, ioctl: 16, socket: 41, keyring: [248, 249, 250] },
  arm64: { arch: 0xc000_00b7, ioctl: 29, socket: 198, keyring: [217, 218, 219] },
};

const [TIOCSTI, TIOCLINUX, AF_VSOCK, IO_URING_SETUP, X32_CALLS] = [0x5412, 0x541c, 40, 425, 0x4000_0000];

/** Offsets in `struct seccomp_data`. Of an argument only the low half is read, as the kernel ignores the other. */
const [CALL, ARCH, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24];

type Instruction = readonly [code: number, skipIfTrue: number, skipIfFalse: number, operand: number];

const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff_0000];
const REFUSE: Instruction = [0x06, 0, 0, 0x0005_0000 | constants.errno.EPERM];
const when = (value: number, ...then: Instruction[]): Instruction[] => [[0x15, 0, then.length, value], ...then];
const unless = (value: number, then: Instruction): Instruction[] => [[0x15, 1, 0, value], then];
const from = (value: number, then: Instruction): Instruction[] => [[0x35, 0, 1, value], then];

/** A classic BPF program that refuses what namespaces do not contain. `undefined` on an architecture it does not know. */
export function seccompFilter(architecture: NodeJS.Architecture = process.arch): Buffer | undefined {
  const abi = ABIS[architecture];
  if (!abi) return undefined;
  const program = [
    // The 32-bit interfaces have other numbers for the same calls.
    load(ARCH),
    ...unless(abi.arch, REFUSE),
    load(CALL),
    ...from(X32_CALLS, REFUSE),
    // Typing into the terminal, for the operator's shell to run once the command has ended.
    ...when(abi.ioctl, load(SECOND_ARGUMENT), ...when(TIOCSTI, REFUSE), ...when(TIOCLINUX, REFUSE), ALLOW),
    // In a virtual machine, vsock reaches the host from any network namespace. io_uring opens sockets unfiltered.
    ...when(abi.socket, load(FIRST_ARGUMENT), ...when(AF_VSOCK, REFUSE), ALLOW),
    ...when(IO_URING_SETUP, REFUSE),
    // The login session's kernel keyring is inherited.
    ...abi.keyring.flatMap((call) => when(call, REFUSE)),
    ALLOW,
  ];
  const bytes = Buffer.alloc(program.length * 8);
  for (const [index, [code, skipIfTrue, skipIfFalse, operand]] of program.entries()) {
    bytes.writeUInt16LE(code, index * 8);
    bytes.set([skipIfTrue, skipIfFalse], index * 8 + 2);
    bytes.writeUInt32LE(operand, index * 8 + 4);
  }
  return bytes;
}
