// The console in a real Chromium, on a real stack, a real OpenID provider and a real container.
import { afterEach, beforeAll, describe, expect } from '@jest/globals';
import { OUR_LABELS } from '../outside/explorer.ts';
import { startPodman } from '../outside/podman.ts';
import { INSTALL_MS } from '../outside/tools.ts';
import { allow, configuration, document, principal } from '../support/config.ts';
import { startStack } from '../support/stack.ts';
import { approvalCases } from './approvals.cases.ts';
import { startBrowser } from './browser.ts';
import { startLoginIssuer } from './issuer.ts';
import { operatorCases } from './operator.cases.ts';
import { readingCases } from './reading.cases.ts';
import { stateCases } from './states.cases.ts';

const world = {};
beforeAll(async () => {
  const [podman, issuer] = await Promise.all([
    startPodman(),
    startLoginIssuer({ sigrun: ['finance'] }),
  ]);
  const labels = { ...OUR_LABELS, 'app.kubernetes.io/component': 'gate' };
  await podman.container('gate', labels, `echo '{"level":"info","msg":"<b>ready</b>"}'`);
  const parts = {
    tenant: { approvalBudget: { units: 20, per: '24h' } },
    resources: [
      { type: 'account', path: '/accounts/{id}', sandbox: { mode: 'shadow', methods: ['POST'] } },
    ],
    rules: [
      allow('account', { name: 'credit-changes', approval: { approvers: ['finance'] } }),
      allow('refund', { name: 'refunds', approval: { approvers: ['finance'], quorum: 2 } }),
    ],
    more: [
      principal('approver', ['finance']),
      document('Issuer', 'corp', {
        url: issuer.url,
        audience: 'norngate',
        tenants: ['acme'],
        claims: { roles: 'groups' },
        roleMap: { finance: ['finance', 'norngate:viewer'] },
        console: { clientId: 'console', scopes: ['openid', 'norngate'] },
      }),
    ],
  };
  const env = {
    NORNGATE_RUNTIME: 'podman',
    NORNGATE_RUNTIME_SOCKET: podman.socketPath,
    NORNGATE_RUNTIME_EXEC: 'true',
  };
  const stack = await startStack({ env, ...parts });
  issuer.register(stack.info().asgard);
  const documents = configuration(stack.upstream.url, parts);
  Object.assign(world, { stack, issuer, documents, browser: await startBrowser(stack.info()) });
}, INSTALL_MS);

afterEach(async () => {
  await world.browser.closeTabs();
  expect(world.browser.faults.splice(0)).toEqual([]);
});

describe('states', () => stateCases(world));
describe('an approver', () => approvalCases(world));
describe('what an approver is shown', () => readingCases(world));
describe('an operator', () => operatorCases(world));
