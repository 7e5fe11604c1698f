import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

/**
 * Gives a function that loads a large CommonJS package, for a server that may never need it. If no file descriptor is
 * free, that call fails and the next can succeed. Node would remember a failed `import()`, or a failed search for the
 * package, until a restart.
 */
export function onDemand<Package>(name: string): () => Package {
  const path = require.resolve(name);
  let loaded: Package | undefined;
  return () => (loaded ??= require(path));
}
