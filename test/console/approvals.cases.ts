import { expect, test } from '@jest/globals';
import { keyOf } from '../support/config.ts';
import { button, expectAccessible, expectText, follow, tabTo } from './browser.ts';

export function approvalCases(world) {
  test("signs in at the issuer, lets the agent's call through, finds it, and verifies its receipt", async () => {
    const { stack, browser, issuer } = world;
    const { asgard } = stack.info();
    const body = { credit: 850, note: 'Goodwill after the outage' };
    const page = await browser.open('');
    const held = stack.write('/accounts/4471', body);
    const { approvalId } = await stack.pending(body);
    // As a notification has it.
    await page.goto(`${asgard}/#/approvals/${approvalId}`);
    await button(page, 'Sign in with corp').click();
    await page.getByLabel('Name').fill('sigrun');
    await button(page, 'Log in').click();
    await expectText(page, '0 of 1 from finance');
    await expectText(page, '1 of 20 used in 24h');
    expect(await page.getByLabel('Changes').locator('tbody tr').allInnerTexts()).toEqual([
      '/credit\t100\t850',
      '/note\tabsent\t"Goodwill after the outage"',
    ]);
    await expectAccessible(page, 'approval');
    expect(stack.upstream.writes('/accounts/4471')).toHaveLength(0);
    await page.getByLabel('Reason').fill('Agreed on the phone');

    await button(page, 'Approve').click();
    const { status, requestId } = await held;
    expect([status, stack.upstream.writes('/accounts/4471').length]).toEqual([200, 1]);
    await expectText(page.getByLabel('Votes'), 'Agreed on the phone');

    await follow(page, 'Ledger');
    await page.getByLabel('Resource').fill('account:4471');
    await page.getByLabel('Gate').selectOption('arbitration');
    await button(page, 'Search').click();
    await page.waitForURL(/#\/ledger\?gate=arbitration&resource=account%3A4471/);
    await page.getByLabel('Records').getByRole('link').click();
    await expectText(page, requestId);
    await expectText(page.getByLabel('Way through the gates'), 'Approved by corp:acme:sigrun');
    await button(page, 'Verify in this browser').click();
    await expectText(page, /^Verified$/);
    await expectAccessible(page, 'request');
    const copy = page.getByLabel('paste it here');
    await copy.fill((await copy.inputValue()).replace('account:4471', 'account:4472'));
    await button(page, 'Verify in this browser').click();
    await expectText(page, "✕ False: One of the ledger's keys signed");
    await expectAccessible(page, 'tampered');

    const stored = await page.evaluate(async () => [
      localStorage.length,
      sessionStorage.length,
      (await indexedDB.databases()).length,
      (await caches.keys()).length,
    ]);
    expect(stored).toEqual([0, 0, 0, 0]);
    const cookies = await page.context().cookies();
    // The issuer's own, as it shares the host.
    expect(cookies.filter(({ name }) => !/^_(session|interaction)/.test(name))).toEqual([]);
    expect(issuer.tokens).toEqual([expect.stringMatching(/^eyJ/)]);
    expect(JSON.stringify([cookies, page.requested, page.url()])).not.toContain(issuer.tokens[0]);
    expect(new Set(page.requested.map((url) => new URL(url).origin))).toEqual(
      new Set([asgard, issuer.url]),
    );
    expect(page.url()).toBe(`${asgard}/#/ledger/${requestId}`);
    await page.reload();
    await button(page, 'Sign in with corp').waitFor();
  });

  test("an agent's markup, links and direction marks are shown as text", async () => {
    const markup = '<img src=x onerror=alert(1)><a href="https://evil.example">ok</a>';
    const body = {
      credit: '100\u202e009\u202c',
      'cre\u200bdit': 1,
      note: markup,
      owner: 'p\u0430ypal',
      range: '\u05d0 100 \u05d1 900',
      padded: `a${' '.repeat(5000)}b`,
    };
    const { approvalId } = (await world.stack.ask('/accounts/%3Cb%3E%E2%80%AE1', body)).json;
    const page = await world.browser.open(`approvals/${approvalId}`, 'sigrun');
    const changes = page.getByLabel('Changes');
    const shown = await changes.innerText();
    for (const text of [
      '"100\\u{202e}009\\u{202c}"',
      '/cre\\u{200b}dit',
      JSON.stringify(markup),
      'p\\u{430}ypal',
      'a[5000 spaces and line breaks]b',
    ])
      expect(shown).toContain(text);
    await expectText(page.getByRole('heading'), 'account:<b>\\u{202e}1');
    expect(await page.locator('body').textContent()).not.toMatch(/[\u202e\u202c\u200b]/);
    expect(await page.locator('main :is(img, b, a:not([href^="#/"]))').count()).toBe(0);
    // Between Hebrew letters, a browser would by itself draw 900 to the left of 100.
    const [first, second] = await changes
      .getByText('100 \u05d1 900')
      .evaluate(({ firstChild: node }) =>
        ['100', '900'].map((number) => {
          const range = new Range();
          range.setStart(node, node.data.indexOf(number));
          range.setEnd(node, node.data.indexOf(number) + 3);
          return range.getBoundingClientRect().x;
        }),
      );
    expect(first).toBeLessThan(second);
    await expectAccessible(page, 'disguised');
  });

  test('a megabyte of accents neither stalls the page nor buries the amount', async () => {
    const body = { order: `a${'\u0301'.repeat(500_000)}`, amount: 7800 };
    const { approvalId } = (await world.stack.ask('/refunds', body)).json;
    const page = await world.browser.open(`approvals/${approvalId}`, 'sigrun');
    const fields = page.getByLabel('Fields');
    await expectText(fields, 'Show 20,000 of 499,003 more characters');
    expect(await fields.innerText()).toMatch(/^\/order\s"a(\\u\{301\}){998}\s[^]*amount\s7800$/);
    await world.stack.decide(approvalId, 'deny');
  });

  test('the policy stops an inline script, and a call to another origin', async () => {
    const { browser, stack } = world;
    const page = await browser.open('');
    await page.evaluate(async (url) => {
      const button = document.querySelector('button');
      for (const attempt of [
        () => button.setAttribute('onclick', 'window.ran = true'),
        () => fetch(url),
      ])
        await Promise.resolve()
          .then(attempt)
          .catch(() => {});
    }, `${stack.upstream.url}/leak`);
    expect(browser.faults.splice(0).join('\n')).toMatch(/TrustedScript[^]*connect-src/);
    expect(stack.upstream.seen.map(({ url }) => url)).not.toContain('/leak');
  });

  test('the inbox is live but rests in a hidden tab, and the keyboard alone denies', async () => {
    const { stack, browser } = world;
    const page = await browser.open('', undefined, (tab) => tab.clock.install());
    await tabTo(page, /API key/);
    await page.keyboard.type(`${keyOf('approver')}\n`);
    await page.getByLabel('Inbox').waitFor();
    expect(await page.getByLabel('Pages').innerText()).toBe('Approvals');

    const setHidden = (value) =>
      page.evaluate((hidden) => {
        Object.defineProperty(document, 'hidden', { value: hidden, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, value);
    const { approvalId } = (
      await stack.ask('/refunds', '{"order": "A-2307", "amount": 9007199254740993}')
    ).json;
    await page.clock.runFor(5000);
    await expectText(page.getByLabel('Inbox'), 'A-2307');
    await setHidden(true);
    const calls = page.requested.length;
    await page.clock.runFor(20_000);
    await stack.ask('/refunds', { order: 'A-2291', amount: 120 });
    expect(page.requested).toHaveLength(calls);
    await setHidden(false);
    await expectText(page.getByLabel('Inbox'), 'A-2291');

    await stack.decide(approvalId, 'approve');
    await tabTo(page, /^huginn.*A-2307/);
    await page.keyboard.press('Enter');
    await expectText(page, '1 of 2 from finance');
    await expectText(page.getByLabel('Fields'), '9007199254740993');
    await expectAccessible(page, 'quorum');
    await tabTo(page, /^Reason/);
    await page.keyboard.type('Far too much');
    await tabTo(page, /^Deny$/);
    await page.keyboard.press('Enter');
    await expectText(page, 'Denied. The request will not run.');
    expect((await stack.asgard(`/v1/approvals/${approvalId}`)).json).toMatchObject({
      state: 'denied',
      votes: [{ approver: 'sigrun' }, { approver: 'approver', reason: 'Far too much' }],
    });
  });
}
