/** Controls, direction overrides and invisible characters, with which an agent's text could pass for other text. */
const DECEPTIVE = /(?!\r\n|[\n\t])[\p{Cc}\p{Cf}\u2028\u2029]/gu;

const spellOut = (character: string): string => `\\u${character.codePointAt(0)?.toString(16).padStart(4, '0')}`;

export const visible = (text: string): string => text.replace(DECEPTIVE, spellOut);
