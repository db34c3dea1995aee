import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { launchChromium } from '../../scripts/chromium.ts';
import { keyOf } from '../support/config.ts';
import { atEnd } from '../support/processes.ts';

const AXE = readFileSync('node_modules/axe-core/axe.min.js', 'utf8');
const DESK = { width: 1280, height: 800 };
const LOOKS = [
  ['desk', DESK, 'light'],
  ['phone', { width: 375, height: 740 }, 'dark'],
];

export async function startBrowser({ asgard, adminToken }) {
  const browser = await launchChromium();
  atEnd(() => browser.close());
  const self = {
    /** What any page threw, or was refused by its policy. */
    faults: [],
    /** A tab of a new profile. `as` is a principal's name or `{ token }`, to sign in with. */
    async open(path, as, prepare) {
      const page = await browser.newPage({ ignoreHTTPSErrors: true, viewport: DESK });
      page.setDefaultTimeout(20_000);
      page.on('pageerror', (error) => self.faults.push(error.message));
      page.on('console', (message) => {
        if (/Content.Security.Policy|Trusted/i.test(message.text()))
          self.faults.push(message.text());
      });
      page.requested = [];
      page.on('request', (request) => page.requested.push(request.url()));
      await prepare?.(page);
      await page.goto(`${asgard}/#/${path}`);
      if (as) await signIn(page, as.token ?? (as === 'admin' ? adminToken : keyOf(as)));
      return page;
    },
    async closeTabs() {
      for (const context of browser.contexts()) await context.close();
    },
  };
  return self;
}

export async function signIn(page, key) {
  await page.getByLabel('API key or token').fill(key);
  await page.keyboard.press('Enter');
  await button(page, 'Sign out').waitFor();
}

export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const follow = (page, name) => page.getByRole('link', { name, exact: true }).click();

export async function expectText(within, text) {
  await within.getByText(text).first().waitFor();
}

/** Presses Tab until the focus is on what reads so. */
export async function tabTo(page, text) {
  const focused = () => (document.activeElement.labels?.[0] ?? document.activeElement).textContent;
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press('Tab');
    if (text.test(await page.evaluate(focused))) return;
  }
  throw new Error(`Tab does not reach ${text}`);
}

/** Wide and light, and narrow and dark: axe finds nothing serious, and nothing lies off the side. */
export async function expectAccessible(page, name) {
  await page.locator('.loading').first().waitFor({ state: 'detached' });
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(AXE);
  for (const [look, viewport, colorScheme] of LOOKS.toReversed()) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() =>
      window.axe.run({ resultTypes: ['violations'], preload: false }),
    );
    if (process.env.SCREENSHOTS)
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, `${name}-${look}.png`),
        fullPage: true,
        caret: 'initial',
      });
    const serious = violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    const width = await page.evaluate(() => document.documentElement.scrollWidth);
    expect({ name, look, serious, width }).toEqual({
      name,
      look,
      serious: [],
      width: viewport.width,
    });
  }
}
