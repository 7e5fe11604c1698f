import { createInterface } from 'node:readline';
import { CLIENT_FIX, type Client, parseClient } from '../../../credentials/oauth/client.ts';
import { conceal } from '../../../credentials/oauth/sign-in.ts';
import { invalid } from '../../../errors.ts';
import { jsonObjectIn } from '../../../redact/quiet-json.ts';
import { readPassphrase } from '../../input.ts';
import type { Output } from '../../output.ts';

/** JSON from a pipe, or one field at a time on a terminal. */
export async function askClient(output: Output): Promise<Client> {
  const first = await readPassphrase('Client ID, or the whole client as JSON');
  if (!process.stdin.isTTY || first.trimStart().startsWith('{')) return readClient(first, output);
  const client_secret = await readPassphrase('Client secret, if it has one');
  const refresh_token = await readPassphrase('Refresh token, if you have one');
  return readClient(JSON.stringify({ client_id: first, client_secret, refresh_token }), output);
}

/** Standard input, where the pasted address follows the client and so a pipe cannot be read to its end. */
export class PasteInput {
  readonly #reader = process.stdin.isTTY ? undefined : createInterface({ input: process.stdin });
  readonly #lines = this.#reader?.[Symbol.asyncIterator]();

  async client(output: Output): Promise<Client> {
    if (!this.#lines) return askClient(output);
    let text = '';
    for (let line = await this.#lines.next(); !line.done; line = await this.#lines.next()) {
      text += line.value;
      if (jsonObjectIn(text) || !/^\s*(\{|$)/.test(text)) break;
    }
    return readClient(text, output);
  }

  async address(): Promise<string> {
    if (!this.#lines) return readPassphrase('The address');
    const { value, done } = await this.#lines.next();
    if (done) throw invalid('cancelled', 'No address was pasted.', 'Run the command in a terminal.');
    return value.trim() || this.address();
  }

  close(): void {
    if (this.#reader) process.stdin.destroy();
  }
}

function readClient(text: string, output: Output): Client {
  if (text.trim() === '') throw invalid('value_required', 'No OAuth client was given on standard input.', CLIENT_FIX);
  const client = parseClient(text);
  conceal(output, client.client_secret, client.refresh_token);
  return client;
}
