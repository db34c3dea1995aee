import { chromium, type Browser } from 'playwright-core';
import { onPath } from '../services/cli/stack/tools.ts';

/** The machine's own Chromium: the one in CHROMIUM, or on PATH. Nothing is downloaded. */
export function launchChromium(): Promise<Browser> {
  const executablePath = process.env.CHROMIUM ?? onPath('chromium');
  if (!executablePath) throw new Error('Install Chromium, or name its program in CHROMIUM.');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}
