import type { CommandSet } from '../command.ts';

export const approvalCommands: CommandSet = () => {};
