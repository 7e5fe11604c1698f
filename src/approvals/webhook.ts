import { createHmac, randomUUID } from 'node:crypto';
import { guardedFetch, type Terms } from '../credentials/guarded-fetch.ts';
import { messageOf } from '../errors.ts';
import type { Dialer } from '../proxy/upstream/dialer.ts';
import type { Plaintext } from '../redact/plaintext.ts';
import type { Redactor } from '../redact/redactor.ts';
import type { Setting } from '../vault/model.ts';
import type { Vault } from '../vault/vault.ts';

export const WEBHOOK_SETTING = 'approval-webhook';

export interface Webhook extends Terms {
  readonly url: Plaintext;
  /** In base64. */
  readonly key: Plaintext;
}

/** The URL is sealed too: that of a chat service is all it takes to post there. */
interface Stored extends Terms {
  readonly sealedUrl: string;
  readonly sealedKey: string;
}

export interface Notice {
  readonly id: string;
  readonly body: string;
}

const URL_CONTEXT = `setting ${WEBHOOK_SETTING} url`;
const KEY_CONTEXT = `setting ${WEBHOOK_SETTING} key`;

export function sealWebhook(vault: Vault, { url, key, ...terms }: Webhook): Setting {
  const value: Stored = { ...terms, sealedUrl: vault.seal(url, URL_CONTEXT), sealedKey: vault.seal(key, KEY_CONTEXT) };
  return { name: WEBHOOK_SETTING, value };
}

export function storedWebhook(vault: Vault, redactor: Redactor): Webhook | undefined {
  const stored = vault.state.setting.get(WEBHOOK_SETTING)?.value as Stored | undefined;
  if (!stored) return undefined;
  const { sealedUrl, sealedKey, ...terms } = stored;
  const key = vault.unseal(sealedKey, KEY_CONTEXT);
  learnKey(redactor, key);
  return { ...terms, url: vault.unseal(sealedUrl, URL_CONTEXT), key };
}

export const learnKey = (redactor: Redactor, key: Plaintext): void => redactor.learn(key, 'the webhook signing key');

export const originOf = ({ url }: Webhook): string => new URL(url.reveal()).origin;

export const noticeOf = (type: string, data: object, redactor: Redactor): Notice => ({
  id: `msg_${randomUUID()}`,
  body: redactor.stringify({ type, timestamp: new Date().toISOString(), data }),
});

/** As Standard Webhooks defines it, so that the receiver can use a library. */
export function signatureOf(key: Plaintext, { id, body }: Notice, timestamp: string): string {
  const hmac = createHmac('sha256', Buffer.from(key.reveal(), 'base64'));
  return `v1,${hmac.update(`${id}.${timestamp}.${body}`).digest('base64')}`;
}

/** One attempt. Gives the cause if it failed. */
export async function deliver(
  webhook: Webhook,
  notice: Notice,
  dialer: Dialer,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const headers = {
    'content-type': 'application/json',
    'webhook-id': notice.id,
    'webhook-timestamp': timestamp,
    'webhook-signature': signatureOf(webhook.key, notice, timestamp),
  };
  try {
    const post = { method: 'POST', headers, body: notice.body, signal };
    const { ok, status } = await guardedFetch(dialer, webhook)(webhook.url.reveal(), post);
    return ok ? undefined : `it answered HTTP ${status}`;
  } catch (error) {
    return (error as { message?: string }).message ?? messageOf(error);
  }
}
