import { formFields } from '../inject/fields.ts';
import type { Watchlist } from '../inject/offers.ts';
import { parsePlaceholder } from '../inject/placeholders.ts';
import { headerPairs } from '../inject/request.ts';
import { formatHost } from '../policy/hosts.ts';
import type { CheckedRequest } from '../proxy/read-call.ts';
import { type ByteString, toText } from '../redact/plaintext.ts';
import type { Redactor } from '../redact/redactor.ts';
import type { Approval } from './approval.ts';

const PREVIEW_BYTES = 16 * 1024;
const HIDDEN = '****';

type Preview = Pick<
  Approval,
  'method' | 'url' | 'host' | 'port' | 'path' | 'headers' | 'bodyPreview' | 'bodyBytes' | 'bodyTruncated'
>;

/**
 * The request as the agent sent it, before any swap. Where a credential belongs, only a placeholder is shown: the
 * redactor cannot know a session cookie, or a token that the service issued.
 */
export function previewOf(request: CheckedRequest, body: ByteString, watch: Watchlist, redactor: Redactor): Preview {
  const { endpoint, secure, query } = request;
  const mask = (bytes: ByteString): string => toText(redactor.maskBytes(bytes));
  const maskUrl = (bytes: ByteString): string => toText(redactor.maskUrl(bytes));
  const headers = new Map<string, string>();
  for (const [sent, value] of headerPairs(request.headers)) {
    const name = mask(sent).toLowerCase();
    const isCredential = name === 'cookie' || watch.header(name) !== undefined;
    const shown = isCredential && !parsePlaceholder(value.replace(/^(bearer|token|bot) /i, '')) ? HIDDEN : mask(value);
    headers.set(name, headers.has(name) ? `${headers.get(name)}, ${shown}` : shown);
  }
  const origin = `${secure ? 'https' : 'http'}://${formatHost(endpoint, secure ? 443 : 80)}`;
  return {
    method: mask(request.methods[0] as string),
    url: maskUrl(`${origin}${request.path}${query === undefined ? '' : `?${withoutKeys(query, watch)}`}`),
    host: mask(endpoint.host),
    port: endpoint.port,
    path: maskUrl(request.path),
    headers: Object.fromEntries(headers),
    bodyBytes: body.length,
    // The redactor cannot see into compressed bytes, and neither can a person.
    ...(request.noted.has('content-encoding')
      ? { bodyPreview: '', bodyTruncated: body !== '' }
      : startOf(body, redactor)),
  };
}

function withoutKeys(query: ByteString, { queryKeys }: Watchlist): ByteString {
  return formFields(query, queryKeys)
    .filter(({ value }) => value && !parsePlaceholder(value))
    .reduceRight((text, { start, end }) => text.slice(0, start) + HIDDEN + text.slice(end), query);
}

/** Masked before it is cut, since half a secret would no longer be recognised. */
function startOf(body: ByteString, redactor: Redactor): Pick<Preview, 'bodyPreview' | 'bodyTruncated'> {
  const margin = Math.max(redactor.known.reach, PREVIEW_BYTES);
  const masked = redactor.maskBytes(body.slice(0, PREVIEW_BYTES + margin));
  const unread = body.length > PREVIEW_BYTES + margin;
  const shown = masked.slice(0, unread ? Math.max(0, masked.length - margin) : PREVIEW_BYTES);
  // What is masked counts as not shown, since an agent can dress a command up as a key.
  return { bodyPreview: toText(shown), bodyTruncated: shown !== body };
}
