import { CLIENT_FIX, type Client, parseClient } from '../../../credentials/oauth/client.ts';
import { invalid } from '../../../errors.ts';
import { Plaintext } from '../../../redact/plaintext.ts';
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

export function readClient(text: string, output: Output): Client {
  if (text.trim() === '') throw invalid('value_required', 'No OAuth client was given on standard input.', CLIENT_FIX);
  const client = parseClient(text);
  conceal(output, client.client_secret, client.refresh_token);
  return client;
}

export function conceal({ redactor }: Output, ...secrets: (string | undefined)[]): void {
  for (const text of secrets) if (text) redactor.learn(new Plaintext(text), 'the value given');
}
