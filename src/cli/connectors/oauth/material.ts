import type { OAuthSettings } from '../../../credentials/kinds/oauth2.ts';
import type { Cli } from '../../command.ts';
import type { Subject } from '../connector.ts';
import { askClient } from './ask-client.ts';

export async function oauthMaterial(_source: OAuthSettings, _subject: Subject, cli: Cli): Promise<string> {
  return JSON.stringify(await askClient(cli.output));
}
