import { spellOut, UNSEEN } from '../unseen.ts';

/** Line ends and tabs stay, since a page shows them for what they are. */
export const visible = (text: string): string =>
  text.replace(UNSEEN, (character, at) =>
    /^(?:\r?\n|\t)/.test(text.slice(at, at + 2)) ? character : spellOut(character),
  );

/** The blocks that Unicode keeps for scripts that are written from right to left. */
const LETTER = String.raw`[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]`;
const PHRASE = new RegExp(`${LETTER}+(?: +${LETTER}+)*`, 'gu');

/**
 * Right-to-left letters need no control character to turn the quotes and numbers between them around, and so to put a
 * value beside another key. Isolated, each phrase reads as it should and the rest stays where it was sent.
 */
export const inSentOrder = (text: string): string => text.replace(PHRASE, '\u2067$&\u2069');
