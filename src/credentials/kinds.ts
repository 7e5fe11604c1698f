import * as z from 'zod';
import type { Source } from '../vault/model.ts';
import type { SourceKind } from './kind.ts';
import { aws } from './kinds/aws.ts';
import { command } from './kinds/command.ts';
import { file } from './kinds/file.ts';
import { githubApp } from './kinds/github-app.ts';
import { googleServiceAccount } from './kinds/google-service-account.ts';
import { oauth2 } from './kinds/oauth2.ts';
import { vault } from './kinds/vault.ts';

const KINDS: Readonly<Record<string, SourceKind>> = {
  aws,
  file,
  command,
  vault,
  'google-service-account': googleServiceAccount,
  'github-app': githubApp,
  oauth2,
};

export const kindOf = (source: Source | undefined): SourceKind | undefined => source && KINDS[source.kind];

export const sourceSchema = z.discriminatedUnion(
  'kind',
  Object.values(KINDS).map(({ settings }) => settings) as unknown as [z.ZodObject],
) as unknown as z.ZodType<Source, Source>;
