import type { CommandSet } from '../command.ts';

export const onecliCommands: CommandSet = () => {};
