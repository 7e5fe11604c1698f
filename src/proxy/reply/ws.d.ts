/** The frame reader and writer that `ws` exports without types. */
declare module 'ws' {
  import type { Writable } from 'node:stream';

  export class Receiver extends Writable {
    constructor(options: { isServer: boolean; maxPayload: number; maxFragments: number; maxBufferedChunks: number });
    /** What it holds of an unfinished message. It has no public way to tell. */
    readonly _fragments: readonly Buffer[];
    readonly _buffers: readonly Buffer[];
    readonly _bufferedBytes: number;
  }

  export const Sender: {
    frame(data: Buffer, options: { fin: true; opcode: number; mask: boolean; readOnly: true; rsv1: false }): Buffer[];
  };
}
