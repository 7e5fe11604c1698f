import type { Refusal } from '../../errors.ts';
import type { Limits } from '../limits.ts';
import type { Dialer } from './dialer.ts';
import { Http1Link } from './http1-link.ts';
import type { Destination, Outbound, Receiver } from './link.ts';

/** Connections to APIs, kept alive and keyed by origin, trusted CA and private-address permission. */
export class Pool {
  readonly #dialer: Dialer;
  readonly #limits: Limits;
  /** Most recently used last. */
  readonly #idle = new Map<string, Http1Link[]>();
  readonly #caNumbers = new Map<string | undefined, number>();
  #idleCount = 0;

  constructor(dialer: Dialer, limits: Limits) {
    this.#dialer = dialer;
    this.#limits = limits;
  }

  send(destination: Destination, request: Outbound, receiver: Receiver): void {
    const key = this.#keyOf(destination);
    const link = this.#idle.get(key)?.pop();
    if (!link) return this.#dial(key, destination, request, receiver);
    this.#idleCount--;
    link.send(request, receiver, () => this.#dial(key, destination, request, receiver));
  }

  close(): void {
    for (const links of this.#idle.values()) for (const link of links) link.socket.destroy();
  }

  #dial(key: string, destination: Destination, request: Outbound, receiver: Receiver): void {
    const cancel = new AbortController();
    receiver.onFlow({ resume: () => {}, abort: () => cancel.abort() }, false);
    this.#dialer.dial(destination, cancel).then(
      (socket) => {
        const link = new Http1Link(socket, this.#limits.headerBytes, { onIdle: () => this.#keep(key, link) });
        socket.once('close', () => this.#forget(key, link));
        link.send(request, receiver);
      },
      (refusal: Refusal) => receiver.onFail(refusal),
    );
  }

  #keep(key: string, link: Http1Link): void {
    if (link.socket.destroyed || this.#idleCount >= this.#limits.idleUpstreamConnections) {
      // Not at once: undici is still inside its parser.
      setImmediate(() => link.socket.destroy());
      return;
    }
    const links = this.#idle.get(key);
    if (links) links.push(link);
    else this.#idle.set(key, [link]);
    this.#idleCount++;
  }

  #forget(key: string, link: Http1Link): void {
    const links = this.#idle.get(key) ?? [];
    const index = links.indexOf(link);
    if (index >= 0) this.#idleCount -= links.splice(index, 1).length;
    if (links.length === 0) this.#idle.delete(key);
  }

  #keyOf({ endpoint, secure, allowPrivate, ca }: Destination): string {
    if (!this.#caNumbers.has(ca)) this.#caNumbers.set(ca, this.#caNumbers.size);
    return `${endpoint.host} ${endpoint.port} ${secure} ${allowPrivate} ${this.#caNumbers.get(ca)}`;
  }
}
