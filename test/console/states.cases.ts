import { expect, test } from '@jest/globals';
import { SignJWT } from 'jose';
import { keyOf } from '../support/config.ts';
import { latch } from '../support/wait.ts';
import { button, expectAccessible, expectText, follow, signIn } from './browser.ts';

export function stateCases(world) {
  test('a wrong key, an empty page, a slow one and a failed one each say what to do', async () => {
    const page = await world.browser.open('approvals');
    await page.getByLabel('API key or token').fill('wrong');
    await page.keyboard.press('Enter');
    await expectText(page, 'Ask the operator for a current one');
    await expectAccessible(page, 'sign-in');
    await signIn(page, keyOf('sigrun'));
    await expectText(page, 'a held request appears here');
    await expectAccessible(page, 'empty');

    const answer = latch();
    await page.route('**/v1/audit*', (route) => answer.opened.then(() => route.abort()), {
      times: 1,
    });
    await follow(page, 'Ledger');
    await expectText(page, 'Loading records. Wait a moment');
    answer.open();
    await expectText(page, 'Check your connection');
    await expectAccessible(page, 'error');
    await button(page, 'Try again').click();
    await expectText(page, 'send a request through the gates');
  });

  test('an expired token leads to the sign-in, and from there back to the same page', async () => {
    const { browser, issuer } = world;
    const page = await browser.open('ledger?gate=policy', 'sigrun');
    await expectText(page, 'No record matches');
    const expired = await new SignJWT({ iss: issuer.url, aud: 'norngate', sub: 'sigrun', exp: 1 })
      .setProtectedHeader({ alg: 'RS256', kid: issuer.key.kid })
      .sign(issuer.key.privateKey);
    // In place of waiting for one to run out.
    const headers = { authorization: `Bearer ${expired}` };
    await page.route('**/v1/audit*', (route) => route.continue({ headers }), { times: 1 });
    await button(page, 'Search').click();
    await expectText(page, 'Your sign-in has expired. Sign in again');
    await signIn(page, keyOf('sigrun'));
    expect(await page.getByLabel('Gate').inputValue()).toBe('policy');
  });

  test('a code that this tab did not ask for is not redeemed', async () => {
    const page = await world.browser.open('');
    await button(page, 'Sign in with corp').click();
    await page.getByLabel('Name').waitFor();
    await page.goto(`${world.stack.info().asgard}/?code=planted&state=other`);
    await expectText(page, 'corp did not sign you in');
    expect(page.requested).not.toContain(`${world.issuer.url}/token`);
  });

  test('among several issuers, a code is redeemed only with the right "iss"', async () => {
    const { browser, issuer, stack } = world;
    const { asgard } = stack.info();
    for (const [iss, refusal] of [
      ['', 'does not name its issuer'],
      ['&iss=https://other.example', 'unexpected "iss"'],
    ]) {
      const page = await browser.open('');
      await page.addInitScript(() => {
        // A second issuer, put in the page before its script reads them.
        new MutationObserver((_changes, observer) => {
          const meta = document.querySelector('meta[name=issuers]');
          if (!meta) return;
          const [corp] = JSON.parse(decodeURIComponent(meta.content));
          meta.content = encodeURIComponent(JSON.stringify([corp, { ...corp, name: 'partner' }]));
          observer.disconnect();
        }).observe(document, { childList: true, subtree: true });
      });
      const begun = JSON.stringify({ issuer: 'partner', state: 's', verifier: 'v', hash: '' });
      await page.evaluate((item) => sessionStorage.setItem('norngate-sign-in', item), begun);
      await page.goto(`${asgard}/?code=of-another&state=s${iss}`);
      await expectText(page, refusal);
      expect(page.requested).not.toContain(`${issuer.url}/token`);
    }
  });

  test('an address on another origin in discovery gets no call', async () => {
    const { browser, stack, issuer } = world;
    const json = await stack.machine.discover();
    const http = { ...json.http, execute: { method: 'POST', href: `${issuer.url}/elsewhere` } };
    const page = await browser.open('', undefined, (tab) =>
      tab.route('**/discovery', (route) => route.fulfill({ json: { ...json, http } })),
    );
    await page.getByLabel('API key or token').fill(keyOf('sigrun'));
    await page.keyboard.press('Enter');
    await expectText(page, 'an address that is not its own');
    expect(page.requested).not.toContain(http.execute.href);
  });
}
