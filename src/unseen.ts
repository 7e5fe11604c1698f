/**
 * What an agent's text could mislead its reader with: controls, direction overrides, and all that is drawn as nothing,
 * such as the variation selectors and Hangul fillers in which a whole message can be hidden.
 */
export const UNSEEN = /[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu;

/** As JSON would escape it. */
export const spellOut = (character: string): string =>
  character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');
