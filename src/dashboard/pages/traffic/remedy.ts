import type { AuditRecord, Rule } from '../../api/types.ts';
import { hostOf } from '../../format.ts';
import { linkTo } from '../../router.ts';

export type Remedy =
  | { readonly kind: 'rule'; readonly agent: string; readonly rule: Rule }
  | { readonly kind: 'grant'; readonly agent: string; readonly secret: string }
  | { readonly kind: 'link'; readonly label: string; readonly link: string };

const ALLOW = /^standin agent allow \S+ '?([\w.:[\]-]+)'?(?: --path '?(\/[^\s']*)'?)?( --private)?( --tunnel)?$/;

/** The command that a refusal names, as something to click. One that is not known to the letter is only shown. */
export function remedyFor(record: AuditRecord): Remedy | undefined {
  const { agent, fix = '' } = record;
  if (!agent) return undefined;
  const [, host, path, isPrivate, tunnel] = ALLOW.exec(fix) ?? [];
  if (host) {
    const rule: Rule = { host, path, action: tunnel ? 'tunnel' : 'allow', private: isPrivate ? true : undefined };
    return { kind: 'rule', agent, rule };
  }
  const [, secret] = /^standin agent grant \S+ ([\w.-]+)$/.exec(fix) ?? [];
  if (secret) return { kind: 'grant', agent, secret };
  if (fix.startsWith('standin connect '))
    return {
      kind: 'link',
      label: 'Connect a key for this host',
      link: linkTo('connect', { host: hostOf(record), agent }),
    };
  const [, kind, name] = /^standin (agent|secret) enable ([\w.-]+)$/.exec(fix) ?? [];
  const section = kind === 'agent' ? 'agents' : 'services';
  return name ? { kind: 'link', label: `Open ${name}`, link: linkTo(`${section}/${name}`) } : undefined;
}
