export type Placeholder =
  | { readonly kind: 'plain' }
  | { readonly kind: 'named'; readonly secret: string }
  | { readonly kind: 'variable'; readonly variable: string };

const PLAIN: Placeholder = { kind: 'plain' };
const PLAIN_WORDS = new Set(['placeholder', 'onecli-managed', 'gateway-managed', 'proxy-managed']);
/** The shortest prefix wins, so that a secret may have `placeholder` in its own name. */
const PREFIXED = /^(?:[\w.:-]{0,31}?[_.:-])??placeholder(?:-([A-Za-z\d][\w.-]{0,63}))?$/;
const VARIABLE = /^\$\{([A-Za-z_]\w*)\}$/;

/** `undefined` for anything else, which is to say somebody's real credential. */
export function parsePlaceholder(text: string): Placeholder | undefined {
  if (PLAIN_WORDS.has(text)) return PLAIN;
  const prefixed = PREFIXED.exec(text);
  if (prefixed) return prefixed[1] === undefined ? PLAIN : { kind: 'named', secret: prefixed[1] };
  const variable = VARIABLE.exec(text)?.[1];
  return variable === undefined ? undefined : { kind: 'variable', variable };
}

/** What an agent is handed for a secret. The vendor's prefix satisfies clients that check a token's shape. */
export function placeholderFor(secret: string, vendorPrefix = ''): string {
  return `${vendorPrefix}placeholder-${secret}`;
}
