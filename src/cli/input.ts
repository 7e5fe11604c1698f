import { readFileSync, statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { codeOf, invalid, messageOf } from '../errors.ts';
import { parsePlaceholder } from '../inject/placeholders.ts';
import { Plaintext } from '../redact/plaintext.ts';
import type { Output } from './output.ts';

const MAX_VALUE_BYTES = 1024 * 1024;
const MAX_FILE_BYTES = 4 * 1024 * 1024;

function decode(bytes: Buffer, what: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw invalid('invalid_encoding', `${what} is not UTF-8 text.`, 'Save it as UTF-8.');
  }
}

export const readTextFile = (file: string): string => decode(readFile(file), file);

export function readFile(file: string, maxBytes: number = MAX_FILE_BYTES): Buffer {
  try {
    if (statSync(file).size > maxBytes) throw new Error(`it is over ${maxBytes} bytes`);
    return readFileSync(file);
  } catch (error) {
    const cause = codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error);
    throw invalid('file_unreadable', `${file} cannot be read: ${cause}.`, 'Check the path.');
  }
}

/** From a hidden prompt or standard input, never from an argument, which other users and the shell's history can see. */
export async function readSecret(prompt: string, output: Output): Promise<string> {
  const value = await readPassphrase(prompt);
  // Or the error that says it is a placeholder would have that word masked.
  if (!parsePlaceholder(value)) output.redactor.learn(new Plaintext(value), 'the value given');
  return value;
}

/** The redactor does not learn it: a passphrase can be common words, which a masked message would give away. */
export const readPassphrase = (prompt: string): Promise<string> =>
  process.stdin.isTTY ? askHidden(prompt) : readPiped();

async function readPiped(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_VALUE_BYTES)
      throw invalid('invalid_value', 'Standard input is far too long to be a key.', 'Give the key alone.');
    chunks.push(chunk);
  }
  return decode(Buffer.concat(chunks), 'Standard input').replace(/\r?\n$/, '');
}

function askHidden(prompt: string): Promise<string> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const reader = createInterface({ input: process.stdin, output: nowhere, terminal: true, historySize: 0 });
  process.stderr.write(`${prompt} (hidden): `);
  return new Promise<string>((resolve, reject) => {
    const lines: string[] = [];
    // A paste of several lines arrives at once. Keeping only the first would store half a key.
    reader.on('line', (line) => lines.push(line) === 1 && setTimeout(() => reader.close(), 50));
    reader.on('close', () => {
      process.stderr.write('\n');
      if (lines.length === 0) reject(invalid('cancelled', 'No value was given.', 'Nothing was changed.'));
      else resolve([...lines, reader.line].join('\n').replace(/\n+$/, ''));
    });
  });
}
