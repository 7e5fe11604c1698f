// Loaded into the server that is measured. On SIGUSR2 it prints what survives a full collection of the main thread.
if (require('node:worker_threads').isMainThread) {
  process.on('SIGUSR2', () => {
    const resident = process.memoryUsage.rss();
    globalThis.gc();
    console.log(JSON.stringify({ resident, heap: process.memoryUsage().heapUsed }));
  });
}
