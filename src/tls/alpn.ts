/**
 * An `ALPNProtocols` option, in the wire format. Node would copy names or a Buffer into its shared pool, and the
 * socket would then keep 8 KiB of that from the collector for as long as it is open.
 */
export const alpnOffer = (protocols: readonly string[]): DataView =>
  new DataView(
    new TextEncoder().encode(protocols.map((name) => String.fromCharCode(name.length) + name).join('')).buffer,
  );
