import { aws } from './aws.ts';
import { command } from './command.ts';
import type { Connector } from './connector.ts';
import { githubApp } from './github-app.ts';
import { googleServiceAccount } from './google-service-account.ts';
import { oauth } from './oauth.ts';
import { stores } from './stores.ts';
import { vault } from './vault.ts';

export const CONNECTORS: readonly Connector[] = [aws, stores, command, vault, googleServiceAccount, githubApp, oauth];

export const connectorOf = (kind: string | undefined): Connector | undefined =>
  CONNECTORS.find(({ kinds }) => kinds.includes(kind ?? ''));
