import { z } from 'zod';
import type { Source } from '../vault/model.ts';
import type { SourceKind } from './kind.ts';
import { aws } from './kinds/aws.ts';
import { file } from './kinds/file.ts';
import { oauth2 } from './kinds/oauth2.ts';

const KINDS: Readonly<Record<string, SourceKind>> = {
  aws,
  file,
  oauth2,
};

export const kindOf = (source: Source | undefined): SourceKind | undefined => source && KINDS[source.kind];

export const sourceSchema = z.discriminatedUnion(
  'kind',
  Object.values(KINDS).map(({ settings }) => settings) as unknown as [z.ZodObject],
) as unknown as z.ZodType<Source, Source>;
