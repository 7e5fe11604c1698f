import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { LRUCache } from 'lru-cache';
import type { Refusal } from '../../errors.ts';
import type { Endpoint } from '../../policy/hosts.ts';
import type { Limits } from '../limits.ts';
import type { Dialer } from './dialer.ts';
import { Http1Link, type LinkOwner } from './http1-link.ts';
import { Http2Link } from './http2-link.ts';
import { type Destination, NO_SHARED_PROTOCOL, type Outbound, type Protocol, type Receiver } from './link.ts';

/** A request on its way to a connection. */
interface Trip {
  readonly key: string;
  readonly destination: Destination;
  readonly request: Outbound;
  readonly receiver: Receiver;
}

const EMPTY: Buffer = Buffer.alloc(0);

/**
 * Connections to APIs, kept alive and keyed by origin, trusted CA and private-address permission. A request goes by
 * the protocol that the agent used, or by the other one if the API speaks only that.
 */
export class Pool implements LinkOwner {
  readonly #dialer: Dialer;
  readonly #limits: Limits;
  /** Most recently used last. */
  readonly #idle = new Map<string, Http1Link[]>();
  #idleCount = 0;
  /** Keyed by agent as well: one agent's resets must not get a connection closed under another's streams. */
  readonly #shared = new Map<string, Http2Link[]>();
  /** Trips that wait to see whether the connection being made is one that they can share. */
  readonly #waiting = new Map<string, Trip[]>();
  readonly #speaksOnly = new LRUCache<string, Protocol>({ max: 4096, ttl: 600_000 });
  readonly #lastKeys = new WeakMap<Endpoint, Omit<Destination, 'agent' | 'endpoint'> & { readonly key: string }>();
  readonly #caNumbers = new Map<string | undefined, number>();

  constructor(dialer: Dialer, limits: Limits) {
    this.#dialer = dialer;
    this.#limits = limits;
  }

  send(destination: Destination, request: Outbound, receiver: Receiver): void {
    this.#route({
      key: this.#keyOf(destination),
      destination,
      request: this.#dialer.address(destination, request),
      receiver,
    });
  }

  /** A bare connection, for a tunnel that is not decrypted. */
  open(destination: Destination, receiver: Receiver): void {
    this.#dial(destination, [], receiver).then(
      (socket) => {
        receiver.onFlow({ resume: () => {}, abort: () => socket.destroy() }, true);
        receiver.onSwitch(200, [], socket, EMPTY);
      },
      (refusal: Refusal) => receiver.onFail(refusal),
    );
  }

  close(): void {
    for (const { socket } of [...this.#idle.values(), ...this.#shared.values()].flat()) socket.destroy();
  }

  #route(trip: Trip): void {
    const { key, request, receiver } = trip;
    const idle =
      request.protocol === 'h2' && this.#speaksOnly.get(key) !== 'http/1.1' ? undefined : this.#idle.get(key)?.pop();
    if (idle) {
      this.#idleCount--;
      return idle.send(request, receiver, () => this.#connect(trip, ['http/1.1']));
    }
    if (request.webSocket || (this.#speaksOnly.get(key) ?? request.protocol) === 'http/1.1')
      return void this.#connect(trip, ['http/1.1']);

    const sharedKey = sharedKeyOf(trip);
    const link = this.#shared.get(sharedKey)?.find(({ hasRoom }) => hasRoom);
    if (link) return link.send(request, receiver);
    if (this.#waiting.get(sharedKey)?.push(trip)) return;
    const waiting: Trip[] = [];
    const offer: Protocol[] = ['h2', 'http/1.1'];
    this.#waiting.set(sharedKey, waiting);
    this.#connect(trip, offer).then((connected) => {
      this.#waiting.delete(sharedKey);
      for (const next of waiting.filter(({ receiver }) => !receiver.closed)) {
        // After a failure each dials for itself, or they would wait out one timeout after another.
        if (connected) this.#route(next);
        else this.#connect(next, offer);
      }
    });
  }

  /** Makes a connection and sends the request on it. Says whether there was one. */
  async #connect(trip: Trip, offer: readonly Protocol[]): Promise<boolean> {
    const { key, destination, request, receiver } = trip;
    let socket: Socket;
    try {
      socket = await this.#dial(destination, offer, receiver);
    } catch (refusal) {
      if (refusal === NO_SHARED_PROTOCOL && !offer.includes('h2') && !request.webSocket) {
        this.#speaksOnly.set(key, 'h2');
        this.#route(trip);
      } else receiver.onFail(refusal as Refusal);
      return false;
    }
    // In cleartext there is no negotiation, and the agent's choice stands.
    if (destination.secure ? (socket as TLSSocket).alpnProtocol === 'h2' : offer[0] === 'h2') {
      this.#share(sharedKeyOf(trip), new Http2Link(socket, destination.secure, this.#limits)).send(request, receiver);
    } else {
      if (offer.includes('h2')) this.#speaksOnly.set(key, 'http/1.1');
      new Http1Link(socket, key, this.#limits.headerBytes, this).send(request, receiver);
    }
    return true;
  }

  #dial(destination: Destination, offer: readonly Protocol[], receiver: Receiver): Promise<Socket> {
    const cancel = new AbortController();
    receiver.onFlow({ resume: () => {}, abort: () => cancel.abort() }, false);
    return this.#dialer.dial(destination, offer, cancel);
  }

  onClosed(link: Http1Link): void {
    this.#idleCount -= remove(this.#idle, link.key, link);
  }

  onIdle(link: Http1Link): void {
    if (link.socket.destroyed || this.#idleCount >= this.#limits.idleUpstreamConnections) {
      // Not at once: undici is still inside its parser.
      setImmediate(() => link.socket.destroy());
      return;
    }
    add(this.#idle, link.key, link);
    this.#idleCount++;
  }

  #share(key: string, link: Http2Link): Http2Link {
    if (this.#shared.size >= this.#limits.idleUpstreamConnections) {
      for (const old of [...this.#shared.values()].flat()) if (old.idle) old.socket.destroy();
    }
    add(this.#shared, key, link);
    link.socket.once('close', () => remove(this.#shared, key, link));
    return link;
  }

  #keyOf({ endpoint, secure, allowPrivate, ca }: Destination): string {
    const last = this.#lastKeys.get(endpoint);
    if (last?.secure === secure && last.allowPrivate === allowPrivate && last.ca === ca) return last.key;
    if (!this.#caNumbers.has(ca)) this.#caNumbers.set(ca, this.#caNumbers.size);
    const key = [endpoint.host, endpoint.port, secure, allowPrivate, this.#caNumbers.get(ca)].join(' ');
    this.#lastKeys.set(endpoint, { secure, allowPrivate, ca, key });
    return key;
  }
}

const sharedKeyOf = ({ key, destination }: Trip): string => `${key} ${destination.agent}`;

function add<Link>(links: Map<string, Link[]>, key: string, link: Link): void {
  if (!links.get(key)?.push(link)) links.set(key, [link]);
}

/** How many were removed: one or none. */
function remove<Link>(links: Map<string, Link[]>, key: string, link: Link): number {
  const list = links.get(key) ?? [];
  const index = list.indexOf(link);
  if (index >= 0) list.splice(index, 1);
  if (list.length === 0) links.delete(key);
  return index >= 0 ? 1 : 0;
}
