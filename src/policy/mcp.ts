import type { ByteString } from '../redact/plaintext.ts';
import { type Child, childrenOf, rootOf, stringAt } from './json-outline.ts';

/** One JSON-RPC message to an MCP server, as far as rules care. */
export type McpMessage =
  | { readonly kind: 'call'; readonly tool: string }
  /** `session` only keeps a session going, and `none` is a GET or DELETE with no body. */
  | { readonly kind: 'list' | 'session' | 'none' | 'other' };

/** Why a body cannot be judged. */
export class Illegible extends Error {}

const MAX_BATCH = 100;
const MAX_MEMBERS = 1000;
const TOOL_NAME = /^(?!\s)[^\p{C}]{1,256}(?<!\s)$/u;
const SESSION_METHOD = /^(initialize|server\/discover|ping|subscriptions\/listen|logging\/setLevel|notifications\/.+)$/;
const ENVELOPE = new Set(['jsonrpc', 'id', 'method', 'params', 'result', 'error']);
/** Under any other type, a server could read the same bytes as a form, or in another character set. */
const READ_AS_JSON = /^(application\/([\w.-]+\+)?json|text\/plain)[ \t]*(;[ \t]*charset=("utf-?8"|utf-?8)[ \t]*)?;?$/i;

/** The messages in a request's body: at least one. Whatever two servers could read differently is `Illegible`. */
export function readMessages(
  methods: readonly string[],
  headers: ReadonlyMap<string, string>,
  body: ByteString,
): McpMessage[] | Illegible {
  if (body === '')
    return [{ kind: methods.every((method) => method === 'GET' || method === 'DELETE') ? 'none' : 'other' }];
  if ((headers.get('content-encoding') ?? 'identity').toLowerCase() !== 'identity')
    return new Illegible('it is compressed');
  if (!READ_AS_JSON.test(headers.get('content-type') ?? 'application/json'))
    return new Illegible('its Content-Type is not JSON in UTF-8');
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(Buffer.from(body, 'latin1'));
    const root = rootOf(text);
    const starts = text[root] === '[' ? take(text, root, MAX_BATCH).map(({ start }) => start) : [root];
    return starts.length === 0 ? [{ kind: 'other' }] : starts.map((start) => readMessage(text, start));
  } catch (error) {
    // The parser's own message quotes the body.
    return error instanceof Illegible ? error : new Illegible('it is not JSON in UTF-8, or is nested too deeply');
  }
}

function readMessage(text: string, start: number): McpMessage {
  if (text[start] !== '{') throw new Illegible('a message is not an object');
  const members = take(text, start, MAX_MEMBERS);
  const given = member(members, 'method');
  const method = stringAt(text, given);
  if (given && method === undefined) throw new Illegible('"method" is not a string');
  if (method !== undefined && skeleton(method) === 'toolscall') {
    if (method !== 'tools/call') throw new Illegible('"tools/call" is spelled in another way');
    const params = member(members, 'params');
    const name = params && text[params.start] === '{' && member(take(text, params.start, MAX_MEMBERS), 'name');
    const tool = stringAt(text, name || undefined);
    if (tool === undefined || !TOOL_NAME.test(tool)) throw new Illegible('"params.name" is not the name of a tool');
    return { kind: 'call', tool };
  }
  const isRpc = members.some(({ key }) => key === 'jsonrpc') && members.every(({ key }) => ENVELOPE.has(key as string));
  if (isRpc && method === 'tools/list') return { kind: 'list' };
  // With no method, it is the client's answer to a request of the server's.
  return { kind: isRpc && (method === undefined || SESSION_METHOD.test(method)) ? 'session' : 'other' };
}

function take(text: string, open: number, most: number): Child[] {
  const children: Child[] = [];
  for (const child of childrenOf(text, open)) {
    if (children.push(child) > most) throw new Illegible(`a batch or message has over ${most} parts`);
    if (child.key === '__proto__') throw new Illegible('it has the key "__proto__"');
  }
  return children;
}

/** Of two equal keys, some parsers keep the first and some the last. Go's also takes `Name`, and `paramſ`. */
function member(members: readonly Child[], name: string): Child | undefined {
  const [first, second] = members.filter(({ key }) => skeleton(key as string) === name);
  if (second || (first && first.key !== name))
    throw new Illegible(`"${name}" is given twice, or spelled in another way`);
  return first;
}

/** What the most lenient reader would be left with. One written in C stops at a NUL. */
const skeleton = (word: string): string =>
  word
    .replace(/\0.*/s, '')
    .replace(/[^\p{L}\p{N}]+/gu, '')
    .slice(0, 32)
    .normalize('NFKC')
    .toUpperCase()
    .toLowerCase();
