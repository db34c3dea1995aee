// Makes the README's picture: the console on the example, where sigrun has a change to decide.
import { randomUUID } from 'node:crypto';
import { startExample } from '../services/cli/example/example.ts';
import { Stack } from '../services/cli/stack/stack.ts';
import { StateFolder } from '../services/cli/stack/state-folder.ts';
import { say } from '../services/cli/terminal.ts';
import { packageFile } from '../services/core/runtime/package-file.ts';
import { launchChromium } from './chromium.ts';

const PICTURE = packageFile('docs/console.png');
const POLICY = `
apiVersion: norngate.io/v1
kind: Policy
metadata: { name: credit }
spec:
  rules:
    - name: credit-changes
      effect: allow
      resources: [user-record]
      actions: [write]
      approval: { approvers: [finance] }
`;
const HELD = [
  ['POST', '/refunds', { order: 'A-2291', amount: 120 }],
  ['POST', '/refunds', { order: 'A-2307', amount: 2400 }],
  ['PATCH', '/records/4471', { credit: 850, email: 'billing@example.com' }],
] as const;

await StateFolder.useTemporary(async (state) => {
  const example = await startExample(state, true, say);
  const { huginn, sigrun } = example.exampleKeys;
  state.write('example/credit.yaml', POLICY);
  await new Stack(state, { ...example, replicas: 1, randomPorts: true, say }).run(
    async ({ gateway, asgard }) => {
      let approvalId = '';
      for (const [method, path, body] of HELD) {
        const answer = await fetch(gateway + path, {
          method,
          headers: {
            authorization: `Bearer ${huginn}`,
            'content-type': 'application/json',
            'idempotency-key': randomUUID(),
            prefer: 'wait=0',
          },
          body: JSON.stringify(body),
        });
        ({ approvalId } = (await answer.json()) as { approvalId: string });
      }
      const browser = await launchChromium();
      try {
        const page = await browser.newPage({
          ignoreHTTPSErrors: true,
          viewport: { width: 1200, height: 760 },
          deviceScaleFactor: 1.5,
        });
        await page.goto(`${asgard}/#/approvals/${approvalId}`);
        await page.getByLabel('API key or token').fill(sigrun);
        await page.keyboard.press('Enter');
        await page.getByLabel('Approval budget of acme').waitFor();
        await page.getByLabel('Inbox').waitFor();
        await page.screenshot({ path: PICTURE, fullPage: true });
        say(`Wrote ${PICTURE}`);
      } finally {
        await browser.close();
      }
    },
  );
});
process.exit();
