import { placeOf, type Slot } from '../inject/slots.ts';
import { effectiveSlots } from '../inject/value-check.ts';
import { hostPattern, matchesEndpoint } from '../policy/hosts.ts';
import { PathPattern } from '../policy/path-pattern.ts';
import type { SecretSettings } from '../vault/model.ts';

/** The ways in which `next` would let the value go somewhere that `old` does not. */
export function widenings(old: SecretSettings, next: SecretSettings): string[] {
  const isOldHost = (text: string): boolean => {
    const { host, port = 443 } = hostPattern(text);
    return old.hosts.some((own) => matchesEndpoint(hostPattern(own), { host, port: port as number }));
  };
  const isOldPath = (path: string): boolean =>
    old.paths.some((own) => new PathPattern(own).contains(new PathPattern(path)));
  // Where an override had fewer slots, losing it widens the secret there.
  const lostOverrides = old.overrides.flatMap(({ slots }, index) =>
    slots && !next.overrides[index]?.slots ? [slots] : [],
  );
  const isOldSlot = (slot: Slot): boolean =>
    [effectiveSlots(old), ...lostOverrides].every((slots) =>
      slots.some((own) => JSON.stringify(own) === JSON.stringify(slot)),
    );
  const newPaths = next.paths.length > 0 ? next.paths : ['/*'];
  return [
    ...next.hosts.filter((host) => !isOldHost(host)).map((host) => `host ${host}`),
    ...(old.paths.length > 0 ? newPaths.filter((path) => !isOldPath(path)) : []).map((path) => `path ${path}`),
    ...effectiveSlots(next)
      .filter((slot) => !isOldSlot(slot))
      .map((slot) => `slot ${placeOf(slot)}`),
    ...(next.upstreamCa !== undefined && next.upstreamCa !== old.upstreamCa ? ['another CA'] : []),
    ...(JSON.stringify(next.source) !== JSON.stringify(old.source) ? ['other settings of its source'] : []),
    ...(next.allowPrivate && !old.allowPrivate ? ['private addresses'] : []),
  ];
}
