import type { z } from 'zod';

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
