import { RIGHT_TO_LEFT } from '../right-to-left.ts';
import { spellOut, UNSEEN } from '../unseen.ts';

/** Line ends and tabs stay, since a page shows them for what they are. */
export const visible = (text: string): string =>
  text.replace(UNSEEN, (character, at) =>
    /^(?:\r?\n|\t)/.test(text.slice(at, at + 2)) ? character : spellOut(character),
  );

const PHRASE = new RegExp(`${RIGHT_TO_LEFT}+(?: +${RIGHT_TO_LEFT}+)*`, 'gu');

/**
 * Right-to-left letters need no control character to turn the quotes and numbers between them around, and so to put a
 * value beside another key. Isolated, each phrase reads as it should and the rest stays where it was sent.
 */
export const inSentOrder = (text: string): string => text.replace(PHRASE, '\u2067$&\u2069');
