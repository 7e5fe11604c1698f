import { LRUCache } from 'lru-cache';
import type { GuardedFetch } from '../guarded-fetch.ts';
import type { Client } from './client.ts';
import { IssuerReply } from './issuer-reply.ts';

export type Fields = Readonly<Record<string, string | undefined>>;

/** RFC 6749 wants both halves of Basic escaped. Many issuers do not unescape them, and some take only the form. */
type Style = 'basic' | 'form' | 'unescaped basic';

/** So that only the first call to an issuer has to guess. */
const accepted = new LRUCache<string, Style>({ max: 1024 });

export const formOf = (fields: Fields): URLSearchParams =>
  new URLSearchParams(Object.entries(fields).filter((field): field is [string, string] => Boolean(field[1])));

/**
 * Posts a form as the client. It is sent again, in another style, only if the issuer turned the client away before it
 * looked at the grant. After any other answer, or none, a single-use token may be spent, and a second use can revoke
 * its successor too.
 */
export async function callIssuer(
  fetch: GuardedFetch,
  url: string,
  client: Client,
  fields: Fields,
): Promise<IssuerReply> {
  const key = `${url} ${client.client_id}`;
  let first: IssuerReply | undefined;
  for (const style of stylesFor(client, accepted.get(key))) {
    const reply = await post(fetch, url, client, style, fields);
    if (!turnsClientAway(reply)) {
      if (reply.accessToken) accepted.set(key, style);
      return reply;
    }
    first ??= reply;
  }
  return first as IssuerReply;
}

function stylesFor({ client_id, client_secret }: Client, known: Style = 'basic'): Set<Style> {
  if (client_secret === undefined) return new Set(['form']);
  const styles = new Set<Style>([known, 'basic', 'form']);
  const needsEscapes = [client_id, client_secret].some((half) => encodeURIComponent(half) !== half);
  return needsEscapes ? styles.add('unescaped basic') : styles;
}

function turnsClientAway(reply: IssuerReply): boolean {
  if (!reply.isRefusal || reply.text('refresh_token')) return false;
  if (reply.error === undefined) return [400, 401, 403].includes(reply.status);
  return /client|^invalid_request$/i.test(reply.error) || (reply.status === 401 && reply.error !== 'invalid_grant');
}

async function post(
  fetch: GuardedFetch,
  url: string,
  client: Client,
  style: Style,
  fields: Fields,
): Promise<IssuerReply> {
  const { client_id, client_secret = '' } = client;
  const halves = [client_id, client_secret].map(style === 'basic' ? encodeURIComponent : String);
  const basic = style !== 'form' && { authorization: `Basic ${Buffer.from(halves.join(':')).toString('base64')}` };
  const body = formOf(basic ? fields : { ...fields, client_id, client_secret });
  return IssuerReply.read(
    url,
    await fetch(url, { method: 'POST', headers: { accept: 'application/json', ...basic }, body }),
  );
}
