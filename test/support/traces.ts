import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** Each file under a folder, by relative path, as one character for each byte. */
export function filesIn(folder) {
  const read = (name) => {
    try {
      const file = join(folder, name);
      return statSync(file).isFile() ? [[name, readFileSync(file, 'latin1')]] : [];
    } catch (error) {
      // A running server deletes journal segments.
      if (error.code === 'ENOENT') return [];
      throw error;
    }
  };
  return Object.fromEntries(readdirSync(folder, { recursive: true }).flatMap(read));
}

export const percentAll = (text) => Buffer.from(text).toString('hex').replace(/../g, '%$&');

/** Written apart from the redactor's own list, so that a spelling it forgets is still looked for. */
function spellingsOf(value) {
  const base64 = ['', 'x', 'xx'].map((shift) =>
    Buffer.from(shift + value)
      .toString('base64')
      .slice(4, -4),
  );
  return [value, encodeURIComponent(value), percentAll(value), ...base64];
}

/** The names of the texts that hold the value in any spelling. */
export const holding = (value, texts) =>
  Object.keys(texts).filter((name) => spellingsOf(value).some((spelling) => texts[name].includes(spelling)));
