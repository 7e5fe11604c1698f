import { readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { codeOf, StandinError } from '../errors.ts';
import { packageFile } from '../package-files.ts';
import type { Reply } from './route.ts';

const TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

const CONTENT_POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'font', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // Agents write much of what is shown. With this, no bug in the page can hand their text to the HTML parser.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

export const PAGE_HEADERS = {
  'Content-Security-Policy': CONTENT_POLICY,
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'same-origin',
};

async function send(path: string, caching: string): Promise<Reply | undefined> {
  const type = TYPES[extname(path)];
  const ifMissing = (error: unknown) => (codeOf(error) === 'ENOENT' ? undefined : Promise.reject(error));
  const body = type && (await readFile(packageFile(`dist/dashboard/${path}`)).catch(ifMissing));
  return body ? { status: 200, type, body, headers: { ...PAGE_HEADERS, 'Cache-Control': caching } } : undefined;
}

export async function dashboardPage(): Promise<Reply> {
  const page = await send('index.html', 'no-store');
  if (page) return page;
  throw new StandinError(404, 'dashboard_missing', 'The dashboard has not been built.', 'Run: npm run build');
}

/** An asset's name holds a hash of its content, so it can be kept for good. */
export async function dashboardAsset(name: string): Promise<Reply> {
  const asset = /^[\w-]{1,128}\.\w+$/.test(name) && (await send(`assets/${name}`, 'max-age=31536000, immutable'));
  if (asset) return asset;
  throw new StandinError(404, 'not_found', 'There is no such file.', 'Reload the page.');
}
