/** Where Node would let a key out by itself: its crash report, its warnings and its debugger. */
export function closeSideDoors(report: { crash(error: Error): void; warning(text: string): void }): void {
  process.on('uncaughtException', (thrown: unknown) => {
    // Node would report a failure in here too, so nothing that was thrown is asked to describe itself.
    const text = typeof thrown === 'string' ? thrown : 'Something that is no Error was thrown.';
    try {
      report.crash(thrown instanceof Error ? thrown : new Error(text));
    } finally {
      process.exit(1);
    }
  });
  // Libraries quote what they were given.
  if (process.listenerCount('warning') > 0)
    process.removeAllListeners('warning').on('warning', ({ name, message }) => report.warning(`${name}: ${message}`));
  // Left unhandled, this opens the debugger, through which any local user could read the keys. Log rotators send it.
  process.on('SIGUSR1', () => {});
  // One that came while Node itself was starting has opened it already.
  const asked = /--inspect(-brk|-wait)?(=|\s|$)/.test([...process.execArgv, process.env.NODE_OPTIONS].join(' '));
  const inspector = process.features.inspector && !asked ? process.getBuiltinModule('node:inspector') : undefined;
  if (inspector?.url()) inspector.close();
}
