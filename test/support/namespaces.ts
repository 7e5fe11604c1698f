import { expect } from 'vitest';
import { run, start } from './cli.ts';
import { shell } from './launch.ts';

/** A network and mount namespace, in place of a container. All share the first one's user namespace, to be wired together. */
export async function container(first) {
  const unshare = first ? ['nsenter', ...first.enter, 'unshare', '-nm'] : ['unshare', '-Urnm'];
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  const holder = start(unshare[0], [...unshare.slice(1), ...shell('ip link set lo up && echo up && exec cat')], {
    env,
    input: null,
  });
  await expect.poll(() => holder.output.stdout + holder.output.stderr).toBe('up\n');
  const { pid } = holder.child;
  const enter = ['-t', String(pid), '-U', '-n', '-m', '--preserve-credentials'];
  const exec = async (command, options = {}) => {
    const result = await run('nsenter', [...enter, ...command], { ...options, env: { ...env, ...options.env } });
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  };
  const daemon = async (command, variables) => {
    const { output } = start('nsenter', [...enter, ...command], { env: variables });
    await expect.poll(() => output.stdout, { message: command.join(' ') }).not.toBe('');
    return output;
  };
  return { pid, enter, exec, daemon };
}

export async function wire(name, one, oneAddress, other, otherAddress) {
  const up = (address) => `ip addr add ${address}/24 dev ${name} && ip link set ${name} up`;
  await one.exec(shell(`ip link add ${name} type veth peer name ${name} netns ${other.pid} && ${up(oneAddress)}`));
  await other.exec(shell(up(otherAddress)));
}
