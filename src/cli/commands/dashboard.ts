import type { CommandSet } from '../command.ts';

export const dashboardCommands: CommandSet = () => {};
