import { existsSync, readFileSync } from 'node:fs';

const MiB = 1024 * 1024;

/** Every bound on what a client or an upstream can make the proxy hold or do. `serve --limit` changes them. */
export const DEFAULT_LIMITS = {
  connections: 32_768,
  connectionsPerAgent: 8192,
  /** Connections that have shown no token yet. Beyond it the oldest is closed. */
  anonymousConnections: 4096,
  /** Requests in flight. */
  streams: 32_768,
  streamsPerAgent: 8192,
  /** What an HTTP/2 client is told it may open at once. */
  streamsPerConnection: 1000,
  idleUpstreamConnections: 1024,
  headerBytes: 64 * 1024,
  /** One request body that is read whole, as it may hold a slot, call a tool or need approval; or one list of MCP tools. */
  bufferedBodyBytes: 8 * MiB,
  /** One WebSocket message, or one compressed gRPC message, on a host with a secret. */
  messageBytes: 64 * MiB,
  /** Buffered bodies, unfinished messages and decompression windows together. */
  memoryBytes: 1536 * MiB,
  memoryBytesPerAgent: 512 * MiB,
  /** Decoded bytes per compressed byte, once past 16 MiB. gzip itself stops near 1,030. */
  decompressionRatio: 2000,
  cachedCertificates: 2048,
  /** New certificates, with a burst of twenty seconds' worth. */
  certificatesPerSecond: 400,
  certificatesPerSecondPerAgent: 100,
  lookupsPerAgent: 4,
  /** From connecting to a token, and from CONNECT to the end of the TLS handshake. */
  handshakeSeconds: 15,
  headerSeconds: 30,
  /** DNS, TCP and TLS to the API. */
  dialSeconds: 20,
  /** No byte either way, between requests and during one. */
  idleConnectionSeconds: 600,
  idleStreamSeconds: 3600,
  /** No byte either way after one side has closed. */
  halfCloseSeconds: 30,
  /** Requests that wait for approval, and how long each may. */
  heldRequests: 1024,
  heldRequestsPerAgent: 64,
  approvalSeconds: 180,
  /** How long a stop waits for requests to finish. */
  drainSeconds: 30,
};

export type Limits = Readonly<typeof DEFAULT_LIMITS>;

/** What a socket takes before its writer must wait. At Node's default, a large body stops at every TLS record. */
export const WRITE_BUFFER_BYTES = 128 * 1024;

const RESERVED_DESCRIPTORS = 128;

/** A request in flight costs two descriptors. Under a low `ulimit -n`, one agent must still not be able to take them all. */
export function fitToDescriptors(limits: Limits, descriptors: number = descriptorLimit()): Limits {
  const share = (fraction: number): number => Math.max(1, Math.floor((descriptors - RESERVED_DESCRIPTORS) * fraction));
  return {
    ...limits,
    connections: Math.min(limits.connections, share(0.43)),
    connectionsPerAgent: Math.min(limits.connectionsPerAgent, share(0.3)),
    streams: Math.min(limits.streams, share(0.43)),
    streamsPerAgent: Math.min(limits.streamsPerAgent, share(0.3)),
    anonymousConnections: Math.min(limits.anonymousConnections, share(0.1)),
    idleUpstreamConnections: Math.min(limits.idleUpstreamConnections, share(0.04)),
  };
}

function descriptorLimit(): number {
  const limits = existsSync('/proc/self/limits') ? readFileSync('/proc/self/limits', 'utf8') : '';
  return Number(/^Max open files\s+(\d+)/m.exec(limits)?.[1] ?? Number.POSITIVE_INFINITY);
}
