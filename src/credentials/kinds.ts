import { z } from 'zod';
import type { Source } from '../vault/model.ts';
import type { SourceKind } from './kind.ts';
import { file } from './kinds/file.ts';

const KINDS: Readonly<Record<string, SourceKind>> = {
  file,
};

export const kindOf = (source: Source | undefined): SourceKind | undefined => source && KINDS[source.kind];

export const sourceSchema = z.discriminatedUnion(
  'kind',
  Object.values(KINDS).map(({ settings }) => settings) as unknown as [z.ZodObject],
) as unknown as z.ZodType<Source, Source>;
