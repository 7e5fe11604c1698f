/** It holds no token: `run` fetches that itself. A name needs no quoting. */
export const launchCommand = (agent: string, command = 'COMMAND'): string =>
  `standin run --agent ${agent} -- ${command}`;
