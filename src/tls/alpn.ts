const offers = new Map<string, DataView>();

/**
 * An `ALPNProtocols` option, in the wire format. Node would copy names or a Buffer into its shared pool, and the
 * socket would then keep 64 KiB of that from the collector for as long as it is open.
 */
export function alpnOffer(protocols: readonly string[]): DataView {
  const wire = protocols.map((name) => String.fromCharCode(name.length) + name).join('');
  const offer = offers.get(wire) ?? new DataView(new TextEncoder().encode(wire).buffer);
  offers.set(wire, offer);
  return offer;
}
