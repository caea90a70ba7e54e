import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from '@playwright/test';

/** The machine's own browser: Playwright's is never downloaded. */
export function launchChromium(): Promise<Browser> {
  const onPath = (process.env['PATH'] ?? '')
    .split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)));
  const executablePath = process.env['CHROMIUM'] || onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error('This needs Chromium: put `chromium` on PATH, or set CHROMIUM to a browser.');
  const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
  return chromium.launch({ executablePath, args });
}
