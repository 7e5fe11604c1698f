import type { ByteString } from '../redact/plaintext.ts';

/** Each letter as itself or as an escape. */
const METHOD = [...'method'].map((letter) => `(?:${letter}|%${letter.charCodeAt(0).toString(16)})`).join('');
/** PHP reads `.method` as `_method`, and parsers drop spaces and brackets around a name. `payment_method` is no match. */
const IN_FORM = new RegExp(`(?:[&;+ [\\]]|%20|%5[bd])(?:[_.]|%5f|%2e)${METHOD}(?:[=\\]]|%5d|%00)`, 'i');
const IN_PARTS = /(?:;name\*?=(?:utf-8)?|content-id:)(?:[_.]|%5f)method/i;
const PADDING = /[\s"'\\[\]]+/g;
/** Longer than any match. */
const OVERLAP = 32;

/** Rack reads a POST with no type as a form. */
export const isForm = (contentType: string | undefined): boolean =>
  !contentType || /urlencoded|multipart/i.test(contentType);

/** Rails and Laravel take the method of a POST from a field named `_method`. This finds one as a body streams by. */
export class OverrideFinder {
  readonly #inParts: boolean;
  readonly #inForm: boolean;
  #form = '&';
  #parts = '';

  constructor(contentType = '') {
    this.#inParts = /multipart/i.test(contentType);
    // Rack also reads a multipart type with no boundary as a plain form.
    this.#inForm = !/^multipart\/form-data; ?boundary=[\w"-][^,;]*$/i.test(contentType);
  }

  /** Whether the field's name ends in this chunk. */
  finds(chunk: ByteString): boolean {
    const form = this.#inForm ? this.#form + chunk : '';
    const parts = this.#inParts ? this.#parts + chunk.replace(PADDING, '') : '';
    this.#form = form.slice(-OVERLAP);
    this.#parts = parts.slice(-OVERLAP);
    return IN_FORM.test(form) || IN_PARTS.test(parts);
  }
}
