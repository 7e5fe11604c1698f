/** How numbers, times and slots read in the commands' text. */
import type { Slot } from '../inject/slots.ts';

export const grouped = (number: number): string => number.toLocaleString('en-US');

export const plural = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;

/** Of an ISO 8601 time. */
export const minuteOf = (time: string): string => time.slice(0, 16).replace('T', ' ');

export const describeUse = ({ secret, version, slot }: { secret: string; version: number; slot: string }): string =>
  `${secret} v${version} in ${slot.replace(':', ' ')}`;

export function describeSlot(slot: Slot): string {
  switch (slot.type) {
    case 'header':
      return `${slot.name}: ${slot.format}`;
    case 'basic':
      return `Basic ${slot.half}`;
    case 'query':
      return `query ${slot.key}`;
    case 'path':
      return `path ${slot.template}`;
    case 'body':
    case 'message':
      return `${slot.type} ${slot.field}`;
  }
}
