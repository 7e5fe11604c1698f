import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';

/** `forbidden` is never dialed. `private` is dialed only where the operator allowed it for the host. */
export type AddressClass = 'public' | 'private' | 'forbidden';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** Cloud metadata services outside the link-local ranges: Alibaba, Azure, Oracle, AWS and Google over IPv6, Linode, Scaleway. */
const METADATA = [
  '100.100.100.200/32',
  '168.63.129.16/32',
  '192.0.0.192/32',
  'fd00:ec2::/32',
  'fd20:ce::254/128',
  'fd00:c1::a9fe:a9fe/128',
  'fd00:a9fe:a9fe::1/128',
  'fd00:42::42/128',
].map((range) => ipaddr.parseCIDR(range));

const FORBIDDEN_RANGES = new Set(['unspecified', 'linkLocal', 'multicast', 'broadcast']);

/** IPv6 ranges that lead to an IPv4 address, and the byte at which it starts: mapped, translated, compatible, NAT64, 6to4. */
const CARRIERS = Object.entries({
  '::ffff:0:0/96': 12,
  '::ffff:0:0:0/96': 12,
  '::/96': 12,
  '64:ff9b::/96': 12,
  '64:ff9b:1::/48': 12,
  '2002::/16': 2,
}).map(([range, offset]) => ({ range: ipaddr.parseCIDR(range), offset }));

const within = (address: Address, range: [Address, number]): boolean =>
  address.kind() === range[0].kind() && address.match(range);

/** `::ffff:169.254.169.254` is the metadata service too. */
function unwrap(text: string): Address {
  const address = ipaddr.parse(text);
  const carrier = address.range() === 'loopback' ? undefined : CARRIERS.find(({ range }) => within(address, range));
  return carrier ? ipaddr.fromByteArray(address.toByteArray().slice(carrier.offset, carrier.offset + 4)) : address;
}

export function classify(text: string): AddressClass {
  const address = unwrap(text);
  if (FORBIDDEN_RANGES.has(address.range()) || METADATA.some((range) => within(address, range))) return 'forbidden';
  return address.range() === 'unicast' ? 'public' : 'private';
}

const INTERFACES_FRESH_MS = 5000;

/** Adds what only this machine knows: its own addresses, and the ports Standin listens on. */
export class AddressGuard {
  readonly ownPorts = new Set<number>();
  #local = new Set<string>();
  #readAt = Number.NEGATIVE_INFINITY;

  classify(text: string, port: number): AddressClass {
    const kind = classify(text);
    if (kind === 'forbidden' || !this.#isThisMachine(unwrap(text))) return kind;
    // A public address of this machine reaches services that a firewall hides from everyone else.
    return this.ownPorts.has(port) ? 'forbidden' : 'private';
  }

  #isThisMachine(address: Address): boolean {
    if (address.range() === 'loopback') return true;
    if (performance.now() - this.#readAt > INTERFACES_FRESH_MS) {
      const interfaces = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
      this.#local = new Set(interfaces.map((own) => unwrap(own.address).toString()));
      this.#readAt = performance.now();
    }
    return this.#local.has(address.toString());
  }
}
