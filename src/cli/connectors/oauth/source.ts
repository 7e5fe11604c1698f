import type { OAuthSettings } from '../../../credentials/kinds/oauth2.ts';
import { invalid } from '../../../errors.ts';
import type { Source } from '../../../vault/model.ts';
import type { Cli } from '../../command.ts';
import type { Subject } from '../connector.ts';

export interface OAuthFlags {
  tokenUrl?: string;
  scope?: string[];
}

export async function oauthSource(flags: OAuthFlags, subject: Subject, _cli: Cli, old?: Source): Promise<Source> {
  const before = old as OAuthSettings | undefined;
  const tokenUrl = flags.tokenUrl ?? before?.tokenUrl ?? subject.service?.oauth?.tokenUrl;
  if (!tokenUrl) throw invalid('usage', 'A secret of kind oauth2 needs a token URL.', 'Add --token-url URL.');
  const scopes = flags.scope?.flatMap((text) => text.match(/\S+/g) ?? []) ?? before?.scopes;
  return { ...before, kind: 'oauth2', tokenUrl, scopes };
}
