import type { ByteString } from '../redact/plaintext.ts';

const hexOf = (letter: string): string => letter.charCodeAt(0).toString(16);

/** Each letter as itself or as an escape. */
const METHOD = [...'method'].map((letter) => `(?:${letter}|%${hexOf(letter)})`).join('');
/** PHP reads `.method` as `_method`, and parsers drop spaces and brackets around a name. `payment_method` is no match. */
const IN_FORM = new RegExp(`(?:[&;+ [\\]]|%20|%5[bd])(?:[_.]|%5f|%2e)${METHOD}(?:[=\\]]|%5d|%00)`, 'i');
const IN_PARTS = /(?:;name\*?=(?:utf-8)?|content-id:)(?:[_.]|%5f)method/i;
/** Only a key has that closing quote and colon: inside a string, the quote would be escaped. */
const IN_JSON = new RegExp(
  `"${[...'_method'].map((letter) => `(?:${letter}|\\\\u00${hexOf(letter)})`).join('')}"\\s*:`,
  'i',
);
const PADDING = /[\s"'\\[\]]+/g;
/** Longer than any match, less its padding. */
const OVERLAP = 48;

/** Rack reads a POST with no type as a form. */
const isForm = (contentType: string): boolean => !contentType || /urlencoded|multipart/i.test(contentType);
/** Laravel looks for this anywhere in the type. */
const isJson = (contentType: string): boolean => /[/+]json/i.test(contentType);

/** Whether some server would look for `_method` in a body of this type. */
export const mayOverride = (contentType = ''): boolean => isForm(contentType) || isJson(contentType);

/** Rails and Laravel take the method of a POST from a field named `_method`. This finds one as a body streams by. */
export class OverrideFinder {
  readonly #inParts: boolean;
  readonly #inForm: boolean;
  readonly #inJson: boolean;
  #form = '&';
  #parts = '';
  #json = '';

  constructor(contentType = '') {
    this.#inParts = /multipart/i.test(contentType);
    // Rack also reads a multipart type with no boundary as a plain form.
    this.#inForm = isForm(contentType) && !/^multipart\/form-data; ?boundary=[\w"-][^,;]*$/i.test(contentType);
    this.#inJson = isJson(contentType);
  }

  /** Whether the field's name ends in this chunk. */
  finds(chunk: ByteString): boolean {
    const form = this.#inForm ? this.#form + chunk : '';
    const parts = this.#inParts ? this.#parts + chunk.replace(PADDING, '') : '';
    const json = this.#inJson ? this.#json + chunk : '';
    this.#form = form.slice(-OVERLAP);
    this.#parts = parts.slice(-OVERLAP);
    // Any amount of space can lie before the colon.
    const trimmed = json.trimEnd();
    this.#json = json.slice(Math.max(0, trimmed.length - OVERLAP), trimmed.length + 1);
    return IN_FORM.test(form) || IN_PARTS.test(parts) || IN_JSON.test(json);
  }
}
