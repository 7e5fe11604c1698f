import type * as z from 'zod';
import { invalid, messageOf } from '../errors.ts';

/** For text that may hold a secret, which the errors of `JSON.parse` would quote. Undefined if it is no JSON object. */
export function jsonObjectIn(text: string): Record<string, unknown> | undefined {
  try {
    const json: unknown = JSON.parse(text);
    return typeof json === 'object' && json !== null ? (json as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

/** Undefined if the text is not a JSON object of that shape. */
export const readJson = <Shape>(text: string, shape: z.ZodType<Shape>): Shape | undefined =>
  shape.safeParse(jsonObjectIn(text)).data;

/** For what an operator gave. The error says where the syntax is wrong, and quotes nothing. */
export function requireJson(text: string, what: string, fix: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(text));
  } catch (error) {
    const position = / JSON at position (\d+)/.exec(messageOf(error))?.[1];
    const place = position ? ` at line ${text.slice(0, Number(position)).split('\n').length}` : '';
    throw invalid('invalid_value', `${what} is not valid JSON${place}.`, fix);
  }
}
