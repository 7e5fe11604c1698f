import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../log.ts';
import type { Dialer } from '../proxy/upstream/dialer.ts';
import type { Redactor } from '../redact/redactor.ts';
import { Turnstile } from '../turnstile.ts';
import type { Setting } from '../vault/model.ts';
import type { Vault } from '../vault/vault.ts';
import { deliver, type Notice, noticeOf, originOf, storedWebhook, WEBHOOK_SETTING, type Webhook } from './webhook.ts';

/** For each agent, so that one cannot crowd out the notices about another. */
const AT_ONCE = 4;
const MAX_WAITING = 128;
const PAUSES_MS = [0, 1000, 5000];

export interface NotifierParts {
  readonly vault: Vault;
  readonly redactor: Redactor;
  readonly dialer: Dialer;
  readonly log: Log;
}

/** Tells the webhook of held requests. Nothing waits for it, and what it cannot keep up with is dropped. */
export class Notifier {
  readonly #parts: NotifierParts;
  readonly #lanes = new Turnstile(AT_ONCE);
  readonly #waiting = new Map<string, Set<AbortController>>();
  #setting: Setting | undefined;
  #webhook: Webhook | undefined;
  #stopped = false;
  #dropping = false;

  constructor(parts: NotifierParts) {
    this.#parts = parts;
    this.refresh();
  }

  /** Notices that still wait go to the webhook of the moment, or to none. */
  refresh(): void {
    const { vault, redactor } = this.#parts;
    const setting = vault.state.setting.get(WEBHOOK_SETTING);
    if (setting !== this.#setting) this.#webhook = storedWebhook(vault, redactor);
    this.#setting = setting;
  }

  notify(type: string, data: { readonly agent: string }): void {
    if (!this.#webhook || this.#stopped) return;
    const { redactor, log } = this.#parts;
    const waiting = this.#waiting.get(data.agent) ?? new Set();
    if (waiting.size >= MAX_WAITING) {
      if (!this.#dropping) log.warn({ agent: data.agent }, 'The approval webhook is behind, so notices are dropped.');
      this.#dropping = true;
      return;
    }
    const notice = noticeOf(type, data, redactor);
    const cancel = new AbortController();
    this.#waiting.set(data.agent, waiting.add(cancel));
    void this.#lanes
      .run(data.agent, () => this.#send(notice, cancel.signal))
      .finally(() => {
        waiting.delete(cancel);
        if (waiting.size > 0) return;
        this.#waiting.delete(data.agent);
        this.#dropping = false;
      });
  }

  stop(): void {
    this.#stopped = true;
    for (const waiting of this.#waiting.values()) for (const cancel of waiting) cancel.abort();
  }

  async #send(notice: Notice, signal: AbortSignal): Promise<void> {
    const { dialer, log } = this.#parts;
    for (const pause of PAUSES_MS) {
      await sleep(pause, undefined, { ref: false });
      const webhook = this.#webhook;
      if (!webhook || signal.aborted) return;
      const failure = await deliver(webhook, notice, dialer, signal);
      if (failure === undefined || signal.aborted) return;
      if (pause === PAUSES_MS.at(-1))
        log.warn(`A notice did not reach the webhook at ${originOf(webhook)}: ${failure}`);
    }
  }
}
