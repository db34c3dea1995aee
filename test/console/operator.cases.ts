import { expect, test } from '@jest/globals';
import { document, toYaml } from '../support/config.ts';
import { expectProblem } from '../support/http.ts';
import { times, until } from '../support/wait.ts';
import { button, expectAccessible, expectText, follow } from './browser.ts';

export function operatorCases(world) {
  test('sees the counts, resolves an unknown outcome, and finds why an agent was stopped', async () => {
    const { stack, browser } = world;
    await times(12, (at) => stack.read(`/records/${at}`));
    await times(3, () => stack.read('/models/1'));
    stack.upstream.on('/records/lost', (response) => response.destroy());
    await stack.write('/records/lost', {});
    const page = await browser.open('', 'admin');
    await expectText(page.getByLabel('Top denials').getByRole('listitem'), /no-matching-rule.*3$/);
    await page.getByRole('img', { name: /G1 policy: 3/ }).waitFor();
    await button(page, 'Check the connections').click();
    await expectText(page, 'upstream:midgard');
    await button(page, 'Resolve').click();
    await expectAccessible(page, 'overview');
    await button(page, 'It took effect').click();
    await expectText(page, 'None to resolve');

    await follow(page, 'Ledger');
    await expectText(page.getByLabel('Records'), 'record:lost');
    expect(await page.getByLabel('Records').innerText()).not.toContain('machine.discover');
    await expectAccessible(page, 'ledger');
    await page.goBack();
    await follow(page, 'no-matching-rule');
    await page.getByLabel('Records').getByRole('link').first().click();
    await expectText(page, 'No rule allows this request');
    expect(await page.getByLabel('Way through the gates').innerText()).toMatch(
      /G1 policy\s+deny[^]*G2 approval\s+not reached/,
    );
    await expectAccessible(page, 'stopped');
    await button(page, 'Show the payload').click();
    await expectText(page, '"target": "/models/1"');
  });

  test('suspends an agent, verifies the ledger, and reads a plan before applying it', async () => {
    const { stack, browser, documents } = world;
    const page = await browser.open('operations', 'admin');
    await page.getByLabel('Principal, as').fill('huginn');
    await button(page, 'Suspend').click();
    await expectText(page, 'huginn is suspended');
    expectProblem(
      await until(async () => {
        const answer = await stack.read('/records/1');
        return answer.status !== 200 && answer;
      }),
      403,
      'principal-suspended',
    );
    await button(page, 'Verify every record').click();
    await expectText(page, 'The ledger is whole');

    const choose = (text) =>
      page
        .getByLabel('YAML files')
        .setInputFiles({ name: 'norngate.yaml', mimeType: 'text/yaml', buffer: Buffer.from(text) });
    await choose('kind: Tenant\nkind: Realm\n');
    await expectText(page, 'norngate.yaml:2');
    const rules = [{ name: 'frozen', effect: 'deny', resources: ['record'] }];
    await choose(toYaml([...documents, document('Policy', 'freeze', { rules })]));
    await expectText(page, 'Policy/freeze');
    await expectText(page, 'allow records → deny frozen');
    await expectAccessible(page, 'operations');
    await button(page, 'Resume huginn').click();
    await stack.untilFlowing();
    await button(page, 'Apply this plan').click();
    await expectText(page, /Configuration \w+ is in force/);
    await until(async () => (await stack.read('/records/1')).json.reason === 'denied-by-rule');

    await page.getByRole('combobox').selectOption('organization.inspect');
    await page.getByLabel('Input, as JSON').fill('{"tenant": "acme"}');
    await button(page, 'Run').click();
    await expectText(page, '"midgard"');
  });

  test("reads a container's log, and types in its terminal", async () => {
    const page = await world.browser.open('', 'admin');
    await follow(page, 'Runtime');
    await button(page, 'Logs of gate').click();
    await expectText(page.getByRole('log'), '<b>ready</b>');
    await expectAccessible(page, 'logs');
    await button(page, 'Terminal of gate').click();
    const screen = page.locator('.xterm-rows');
    await expectText(screen, '/ #');
    await page.keyboard.type('echo $((6 * 7))-from-the-shell\n');
    await expectText(screen, '42-from-the-shell');
    await expectAccessible(page, 'terminal');
    await page.keyboard.press('Shift+Tab');
    expect(await page.evaluate(() => window.document.activeElement.textContent)).toBe('Close');
    await page.keyboard.press('Tab');
    await page.keyboard.type('exit 3\n');
    await expectText(page, 'The shell ended with 3');
  });
}
