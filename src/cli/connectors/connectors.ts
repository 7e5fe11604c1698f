import { aws } from './aws.ts';
import type { Connector } from './connector.ts';
import { oauth } from './oauth.ts';
import { stores } from './stores.ts';

export const CONNECTORS: readonly Connector[] = [aws, stores, oauth];

export const connectorOf = (kind: string | undefined): Connector | undefined =>
  CONNECTORS.find(({ kinds }) => kinds.includes(kind ?? ''));
