#!/usr/bin/env node
// Before anything is loaded, which takes a while. See `side-doors.ts`.
process.on('SIGUSR1', () => {});

// The thread pool takes its size at first use. With the default of four threads, two slow DNS lookups would hold up
// every agent's.
if (process.argv.slice(2).find((word) => !word.startsWith('-')) === 'serve') process.env.UV_THREADPOOL_SIZE ??= '32';
import('./cli/main.ts');
