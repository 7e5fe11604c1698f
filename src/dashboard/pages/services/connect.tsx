import { useAgents, useCatalog } from '../../api/queries.ts';
import { useMayChange } from '../../api/session.ts';
import { linkTo, type Params } from '../../router.ts';
import { Loaded } from '../../ui/loaded.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Page } from '../../ui/page.tsx';
import { Catalog } from './catalog.tsx';
import { ConnectForm } from './connect-form.tsx';
import { linkedHost, linkedService } from './connect-link.ts';

export function ConnectPage({ params }: { params: Params }) {
  const [catalog, agents] = [useCatalog(), useAgents()];
  const host = params.host === undefined ? undefined : linkedHost(params.host);
  const { service, neighbours } = linkedService(catalog.data?.services ?? [], host, params.service);
  const choosing = !service && params.host === undefined && !params.custom;
  const obstacle = useMayChange()
    ? params.host !== undefined && !host && 'This link does not name one plain host, so it is not followed.'
    : 'This session is read-only, and cannot connect a service.';
  return (
    <Page
      title={service ? `Connect ${service.title}` : 'Connect'}
      parent="Services"
      width={choosing ? undefined : 'narrow'}
    >
      {neighbours.length > 0 && (
        <p className="row muted">
          Also at this host:
          {neighbours.map(({ id, title }) => (
            <a key={id} className="link" href={linkTo('connect', { ...params, service: id })}>
              {title}
            </a>
          ))}
        </p>
      )}
      {obstacle ? (
        <Notice tone="warn" title={obstacle} />
      ) : (
        <Loaded query={catalog}>
          {({ services }) =>
            choosing ? (
              <Catalog services={services} />
            ) : (
              <Loaded query={agents}>
                {({ agents }) => <ConnectForm service={service} host={host} agents={agents} asker={params.agent} />}
              </Loaded>
            )
          }
        </Loaded>
      )}
    </Page>
  );
}
