import type { CommandSet } from '../command.ts';

export const packageCommands: CommandSet = () => {};
