import { once } from 'node:events';
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { connect, createSecureContext, type SecureContext, type TLSSocket } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { codeOf, ignoreError, messageOf, Refusal } from '../../errors.ts';
import { formatHost } from '../../policy/hosts.ts';
import { alpnOffer } from '../../tls/alpn.ts';
import { WRITE_BUFFER_BYTES } from '../limits.ts';
import { allowCommand } from '../refusals.ts';
import type { AddressGuard } from './address-guard.ts';
import type { CompanyProxy } from './company-proxy.ts';
import { connectAny } from './connect-any.ts';
import { type Destination, NO_SHARED_PROTOCOL, type Outbound, type Protocol } from './link.ts';
import { POOLED_READS } from './pooled-reads.ts';
import type { Resolver } from './resolver.ts';

export interface DialerOptions {
  readonly guard: AddressGuard;
  readonly resolver: Resolver;
  readonly roots: () => readonly string[];
  readonly dialSeconds: number;
  readonly companyProxy: CompanyProxy | undefined;
}

interface Trust {
  readonly context: SecureContext;
  /** Kept with the roots that verified them: a resumed session is not verified again. */
  readonly sessions: LRUCache<string, Buffer>;
}

/** The only code that opens a connection to the outside. It resolves, checks, and dials the very addresses it checked. */
export class Dialer {
  readonly #options: DialerOptions;
  readonly #trusts = new LRUCache<string, Trust>({ max: 64 });

  constructor(options: DialerOptions) {
    this.#options = options;
  }

  /** A connected socket, verified for the host if the destination is secure. It rejects only with a `Refusal`. */
  async dial(destination: Destination, offer: readonly Protocol[], cancel: AbortController): Promise<Socket> {
    const { signal } = cancel;
    const timer = setTimeout(() => cancel.abort(timedOut(destination)), this.#options.dialSeconds * 1000);
    const aborted = new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
    try {
      return await Promise.race([this.#open(destination, offer, signal), aborted]);
    } catch (error) {
      throw error instanceof Refusal ? error : unreachable(destination, error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Cleartext HTTP/1.1 is handed to a company proxy as a request, because most refuse a CONNECT to port 80. */
  address({ endpoint, secure }: Destination, request: Outbound): Outbound {
    const { companyProxy } = this.#options;
    if (secure || request.protocol === 'h2' || !companyProxy?.carries(endpoint)) return request;
    const target = `http://${formatHost(endpoint, 80)}${request.target}`;
    // The answer to a TRACE is the request, and would show the agent the proxy's password.
    const login = request.method === 'TRACE' ? [] : companyProxy.headers;
    return { ...request, target, headers: [...request.headers, ...login] };
  }

  async #open(destination: Destination, offer: readonly Protocol[], signal: AbortSignal): Promise<Socket> {
    const { companyProxy } = this.#options;
    if (!companyProxy?.carries(destination.endpoint)) return this.#direct(destination, offer, signal);
    const socket = await this.#through(companyProxy, destination, offer, signal);
    if (!destination.secure) return socket;
    const secured = this.#startTls({ socket, host: destination.endpoint.host }, destination, offer);
    // As `connectAny` does: a bad record between the handshake and the first request must not end the process.
    return this.#verified(secured.on('error', ignoreError), destination, signal);
  }

  /**
   * The company's proxy picks the address, so every address known here must pass the guard. A name that does not
   * resolve here is left to it: on such networks, outside names often resolve nowhere else.
   */
  async #through(
    proxy: CompanyProxy,
    destination: Destination,
    offer: readonly Protocol[],
    signal: AbortSignal,
  ): Promise<Socket> {
    const { agent, endpoint, allowPrivate, secure } = destination;
    const addresses = await this.#options.resolver.resolve(endpoint.host, agent, signal).catch(() => []);
    const kinds = addresses.map((address) => this.#options.guard.classify(address, endpoint.port));
    if (kinds.includes('forbidden')) throw forbiddenAddress(destination);
    if (kinds.includes('private') && !allowPrivate) throw privateAddress(destination);

    const hop = { agent, endpoint: proxy.endpoint, secure: proxy.secure, allowPrivate: true, ca: undefined };
    const socket = await this.#direct(hop, ['http/1.1'], signal).catch((error: unknown) => {
      throw error instanceof Refusal ? error : unreachable(hop, error);
    });
    return !secure && offer[0] === 'http/1.1' ? socket : proxy.tunnel(socket, endpoint, signal);
  }

  async #direct(destination: Destination, offer: readonly Protocol[], signal: AbortSignal): Promise<Socket> {
    const addresses = await this.#permitted(destination, signal);
    const { port } = destination.endpoint;
    if (!destination.secure) return connectAny(addresses, (host) => connectTcp({ host, port }), signal);
    const socket = await connectAny(addresses, (host) => this.#startTls({ host, port }, destination, offer), signal);
    return this.#verified(socket, destination, signal);
  }

  async #permitted(destination: Destination, signal: AbortSignal): Promise<string[]> {
    const { agent, endpoint, allowPrivate } = destination;
    const addresses = await this.#options.resolver.resolve(endpoint.host, agent, signal);
    const kinds = addresses.map((address) => this.#options.guard.classify(address, endpoint.port));
    const permitted = addresses.filter(
      (_, index) => kinds[index] === 'public' || (kinds[index] === 'private' && allowPrivate),
    );
    if (permitted.length > 0) return permitted;
    throw kinds.includes('private') ? privateAddress(destination) : forbiddenAddress(destination);
  }

  /** `way` is an address that was checked, or a tunnel. Either way, the certificate must be for the destination's host. */
  #startTls(
    way: { host: string; port?: number; socket?: Socket },
    { endpoint, ca }: Destination,
    offer: readonly Protocol[],
  ): TLSSocket {
    const { context, sessions } = this.#trust(ca);
    const options = {
      host: way.host,
      port: way.port,
      socket: way.socket,
      servername: isIP(endpoint.host) ? undefined : endpoint.host,
      secureContext: context,
      session: sessions.get(formatHost(endpoint)),
      ALPNProtocols: alpnOffer(offer),
      highWaterMark: WRITE_BUFFER_BYTES,
      onread: POOLED_READS,
      // Said outright, so that NODE_TLS_REJECT_UNAUTHORIZED=0 cannot turn it off.
      rejectUnauthorized: true,
    };
    return keepSession(connect(options), sessions, formatHost(endpoint));
  }

  async #verified(socket: TLSSocket, destination: Destination, signal: AbortSignal): Promise<Socket> {
    try {
      await once(socket, 'secureConnect', { signal });
      // OpenSSL takes 16 KB to read a session ticket, and gives them back at the next write. So the ticket goes first.
      await nextTurn(undefined, { signal });
      if (socket.destroyed) throw socket.errored ?? new Error('it closed the connection');
      return socket;
    } catch (error) {
      socket.destroy();
      this.#trust(destination.ca).sessions.delete(formatHost(destination.endpoint));
      if (codeOf(error) === 'ERR_SSL_TLSV1_ALERT_NO_APPLICATION_PROTOCOL') throw NO_SHARED_PROTOCOL;
      throw socket.authorizationError ? untrusted(destination, error) : error;
    }
  }

  #trust(ca: string | undefined): Trust {
    let trust = this.#trusts.get(ca ?? '');
    if (!trust) {
      const context = createSecureContext({ ca: [...this.#options.roots(), ...(ca ? [ca] : [])] });
      trust = { context, sessions: new LRUCache({ max: 256 }) };
      this.#trusts.set(ca ?? '', trust);
    }
    return trust;
  }
}

/** Apart from the dial, because its listener may last as long as the socket, and so does all that it can see. */
function keepSession(socket: TLSSocket, sessions: Trust['sessions'], name: string): TLSSocket {
  // Copied out of Node's shared pool, since each connection that resumes it keeps it, and 64 KiB of the pool with it.
  return socket.once(
    'session',
    (session) => socket.authorized && sessions.set(name, Buffer.from(new Uint8Array(session).buffer)),
  );
}

const NOTHING_SENT = 'Nothing was sent. Check the host and the network, then try again.';

const timedOut = ({ endpoint }: Destination): Refusal =>
  new Refusal(504, 'upstream_timeout', `${formatHost(endpoint)} did not accept a connection in time.`, NOTHING_SENT);

const unreachable = ({ endpoint }: Destination, error: unknown): Refusal =>
  new Refusal(
    502,
    'upstream_unreachable',
    `${formatHost(endpoint)} cannot be reached (${codeOf(error) ?? messageOf(error)}).`,
    NOTHING_SENT,
  );

const untrusted = ({ endpoint }: Destination, error: unknown): Refusal =>
  new Refusal(
    502,
    'upstream_untrusted',
    `The certificate of ${formatHost(endpoint)} failed verification: ${messageOf(error)} (${codeOf(error)}).`,
    "Nothing was sent. If the host has a private CA, add it to this machine's roots, or run: standin secret update NAME --upstream-ca FILE",
    false,
  );

export const privateAddress = ({ agent, endpoint }: Pick<Destination, 'agent' | 'endpoint'>): Refusal =>
  new Refusal(
    403,
    'private_address',
    `${formatHost(endpoint)} is a private address.`,
    allowCommand(agent, endpoint, ' --private'),
  );

export const forbiddenAddress = ({ endpoint }: Pick<Destination, 'endpoint'>): Refusal =>
  new Refusal(
    403,
    'forbidden_address',
    `${formatHost(endpoint)} is a link-local or metadata address, or Standin itself.`,
    'No setting allows this.',
  );
