import { percentEncode } from '../redact/escapes.ts';
import { type ByteString, toBytes } from '../redact/plaintext.ts';
import { formFields } from './fields.ts';
import { liesIn } from './offers.ts';
import type { Edit } from './plan.ts';
import { isHeader, type Message } from './request.ts';
import { aroundValue, type Slot } from './slots.ts';

/** Telegram wants the colon in its token as it is. */
const UNSAFE_IN_SEGMENT = /[^\w.~:@-]/g;

interface Splice {
  readonly start: number;
  readonly end: number;
  readonly text: ByteString;
}

/** Writes the secrets into their slots, each escaped for its position. The one place a value enters a request. */
export function applyEdits(message: Message, edits: readonly Edit[]): Message {
  if (edits.length === 0) return message;
  const headers: (ByteString | undefined)[] = [...message.headers];
  const splices: Record<'path' | 'query' | 'body' | 'message', Splice[]> = {
    path: [],
    query: [],
    body: [],
    message: [],
  };
  const additions: [Slot, ByteString][] = [];

  for (const { credential, slot, offer } of edits) {
    if (credential.signer) continue;
    const value = credential.value.reveal();
    if (!offer || !liesIn(offer, slot)) {
      additions.push([slot, value]);
      if (offer && 'index' in offer) headers.fill(undefined, offer.index, offer.index + 2);
      else if (offer) splices[offer.in].push({ ...offer, text: offer.in === 'body' ? bodyText('', message) : '' });
    } else if ('index' in offer) {
      headers[offer.index + 1] = headerValue(slot, value, offer.in === 'basic' ? offer.otherHalf : undefined);
    } else if (offer.in === 'body' || offer.in === 'message')
      splices[offer.in].push({ ...offer, text: bodyText(value, message) });
    else
      splices[offer.in].push({
        ...offer,
        text: percentEncode(value, offer.in === 'path' ? UNSAFE_IN_SEGMENT : undefined),
      });
  }

  const kept = headers.includes(undefined) ? headers.filter((item) => item !== undefined) : (headers as ByteString[]);
  let query = message.query === undefined ? undefined : splice(message.query, splices.query);
  for (const [slot, value] of additions) {
    if (slot.type === 'query') query = setQueryKey(query, slot.key, percentEncode(value));
    else setHeader(kept, slot.type === 'header' ? slot.name : 'Authorization', headerValue(slot, value, undefined));
  }
  const body = message.body && {
    ...message.body,
    text: splice(message.body.text, [...splices.body, ...splices.message]),
  };
  return { path: splice(message.path, splices.path), query, headers: kept, body };
}

function headerValue(slot: Slot, value: ByteString, otherHalf: ByteString | undefined): ByteString {
  if (slot.type === 'header') return aroundValue(slot.format).join(value);
  if (slot.type !== 'basic') throw new Error(`a ${slot.type} slot is not a header`);
  const other = otherHalf ?? toBytes(slot.other ?? '');
  const pair = slot.half === 'user' ? `${value}:${other}` : `${other}:${value}`;
  return `Basic ${Buffer.from(pair, 'latin1').toString('base64')}`;
}

function bodyText(value: ByteString, { body }: Message): ByteString {
  return body?.format === 'form' ? percentEncode(value) : JSON.stringify(value);
}

/** An empty header of the same name is filled, not repeated. */
function setHeader(headers: ByteString[], name: string, value: ByteString): void {
  const index = headers.findIndex((sent, at) => at % 2 === 0 && isHeader(sent, name.toLowerCase()));
  if (index < 0) headers.push(name, value);
  else headers[index + 1] = value;
}

function setQueryKey(query: ByteString | undefined, key: string, text: ByteString): ByteString {
  const present = formFields(query ?? '', new Set([key.toLowerCase()])).find(({ name }) => name === key);
  if (query && present) return splice(query, [{ ...present, text }]);
  return `${query ? `${query}&` : ''}${percentEncode(key)}=${text}`;
}

function splice(text: ByteString, splices: Splice[]): ByteString {
  if (splices.length === 0) return text;
  return splices
    .sort((a, b) => b.start - a.start)
    .reduce((result, { start, end, text: insert }) => result.slice(0, start) + insert + result.slice(end), text);
}
