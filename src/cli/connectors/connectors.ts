import type { Service } from '../../catalog/schema.ts';
import { aws } from './aws.ts';
import { command } from './command.ts';
import type { Connector } from './connector.ts';
import { file } from './file.ts';
import { githubApp } from './github-app.ts';
import { googleServiceAccount } from './google-service-account.ts';
import { oauth } from './oauth/oauth.ts';
import { vault } from './vault.ts';

export const CONNECTORS: readonly Connector[] = [oauth, googleServiceAccount, githubApp, aws, file, command, vault];

export const connectorOf = (kind: string | undefined): Connector | undefined =>
  CONNECTORS.find((connector) => connector.kind === kind);

/** How a service is connected unless `--kind` says otherwise. */
export const usualKind = (service: Service | undefined): string =>
  service?.kind ?? (service?.oauth ? 'oauth2' : 'static');
