import { useCatalog } from '../../api/queries.ts';
import type { Service } from '../../api/types.ts';
import { Chips } from '../../ui/facts.tsx';
import { Notice } from '../../ui/notice.tsx';
import { isPunycode, namesake } from './connect-link.ts';

interface Props {
  service: Service | undefined;
  /** From a link, and so of an agent's choosing. */
  host: string | undefined;
}

/** Says who would get the key, before it is asked for. */
export function Destination({ service, host }: Props) {
  if (service)
    return (
      <Notice tone="info" title={`The key will go only to ${service.title}, at these hosts`}>
        <div className="destination">
          <Chips items={service.hosts} />
        </div>
        Get a key at{' '}
        <a className="link" href={service.keyUrl} target="_blank" rel="noreferrer">
          {new URL(service.keyUrl).host}
        </a>
        .
      </Notice>
    );
  return host && <UnknownHost host={host} />;
}

function UnknownHost({ host }: { host: string }) {
  const resembled = namesake(useCatalog().data?.services ?? [], host);
  return (
    <>
      <Notice tone="warn" title="The key will be sent to this host">
        <code className="destination">{host}</code>
        An agent chose it, and the catalog does not know it. Read the whole name, and go on only if it belongs to
        whoever issued the key.
      </Notice>
      {resembled && (
        <Notice tone="bad" title={`This is not where ${resembled.title} keys usually go`}>
          The name is alike, but the catalog has that service only at these hosts.
          <div className="destination">
            <Chips items={resembled.hosts} />
          </div>
        </Notice>
      )}
      {isPunycode(host) && (
        <Notice tone="bad" title="This name stands for letters outside ASCII">
          A part that begins with <code>xn--</code> can be drawn just like a name that you know, and belong to anyone.
        </Notice>
      )}
    </>
  );
}
