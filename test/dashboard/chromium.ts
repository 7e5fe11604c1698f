import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

export function launchChromium() {
  const onPath = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? onPath.find((file) => existsSync(file));
  if (!executablePath) throw new Error('Chromium is not on PATH. Install it, or name it in CHROMIUM.');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}
