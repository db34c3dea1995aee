// What Asgard does for the console: its files, the counts, and the reasons of votes.
import { beforeAll, expect, test } from '@jest/globals';
import { allow, document, principal } from '../support/config.ts';
import { expectProblem } from '../support/http.ts';
import { startStack } from '../support/stack.ts';
import { times } from '../support/wait.ts';

let stack;
beforeAll(async () => {
  const issuer = (name, more) =>
    document('Issuer', name, {
      url: `https://${name}.example/id`,
      audience: 'norngate',
      tenants: ['acme'],
      ...more,
    });
  stack = await startStack({
    resources: [
      { type: 'plan', path: '/plans/{id}', sandbox: { mode: 'shadow', methods: ['POST'] } },
    ],
    rules: [
      allow('plan', { approval: { approvers: ['finance'] } }),
      { name: 'no-refunds', effect: 'deny', resources: ['refund'] },
    ],
    more: [
      issuer('people', { console: { clientId: '"><script>' } }),
      issuer('machines'),
      document('Tenant', 'other'),
      principal('outsider', ['norngate:viewer'], { tenant: 'other' }),
    ],
  });
});

test('the page and its files need no credential, and name only issuers that have a console', async () => {
  const { status, headers, text } = await stack.asgard('/', { as: null });
  expect(status).toBe(200);
  const policy = headers['content-security-policy'];
  expect(policy.split('; ')).toEqual(
    expect.arrayContaining([
      "default-src 'none'",
      "script-src 'self'",
      "connect-src 'self' https://people.example",
      "base-uri 'none'",
      "frame-ancestors 'none'",
    ]),
  );
  expect(policy + text).not.toMatch(/unsafe|machines|<script>/);
  const files = text.match(/\/console\/[^"]+/g);
  const answers = await Promise.all(files.map((path) => stack.asgard(path, { as: null })));
  expect(answers.map((answer) => answer.headers['content-type'].split(';')[0])).toEqual([
    'image/svg+xml',
    'text/css',
    'text/javascript',
  ]);
  for (const path of ['/console/other.js', '/console/..%2frouter.js'])
    expectProblem(await stack.asgard(path, { as: null }), 401, 'credential-missing');
});

test("each period counts the verdicts of the caller's tenant, and no rehearsal", async () => {
  await times(4, () => stack.read('/records/1'));
  await times(3, () => stack.write('/refunds', {}));
  await stack.read('/models/1');
  await stack.ask('/plans/1', {});
  await stack.read('/records/1', { as: null });
  const totals = async (period, as) => {
    const { counts, denials, steps } = (
      await stack.asgard(`/v1/decisions?period=${period}`, { as })
    ).json;
    const sums = {};
    for (const { step, gate, decision, count } of counts) {
      expect([steps - 2, steps - 1]).toContain(step);
      sums[`${gate} ${decision}`] = (sums[`${gate} ${decision}`] ?? 0) + count;
    }
    return { sums, denials };
  };
  for (const period of ['hour', 'day', 'week', 'month']) {
    expect(await totals(period, 'sigrun')).toEqual({
      sums: { 'policy allow': 4, 'policy deny': 4, 'approval timeout': 1 },
      denials: [
        { gate: 'policy', reason: 'denied-by-rule', rule: 'no-refunds', count: 3 },
        { gate: 'policy', reason: 'no-matching-rule', rule: null, count: 1 },
      ],
    });
  }
  expect(await totals('day', 'outsider')).toEqual({ sums: {}, denials: [] });
  expect((await totals('day', 'admin')).sums['ingress deny']).toBeGreaterThan(0);
});

test("a vote's reason is sealed, kept from the caller, and erased with the request", async () => {
  const { approvalId } = (await stack.ask('/plans/2', { credit: 1 })).json;
  const [path, reason] = [`/v1/approvals/${approvalId}`, 'It is at 100 \0 already'];
  const vote = (text) =>
    stack.asgard(path, { as: 'sigrun', body: { decision: 'deny', reason: text } });
  expectProblem(await vote('x'.repeat(1001)), 400, 'input-invalid');
  expect((await vote(reason)).json.votes).toMatchObject([{ approver: 'sigrun', reason }]);
  const [seenByCaller] = (await stack.asgard(path, { as: 'huginn' })).json.votes;
  expect(Object.keys(seenByCaller)).toEqual(['approver', 'decision', 'at']);

  const stored = async () =>
    (await stack.sql('select votes from approvals where id = $1', [approvalId]))[0].votes;
  expect(atob((await stored())[0].sealedReason)).not.toContain('already');
  await stack.operate('subject.erase', { subject: 'plan:2', approval: true });
  expect(await stored()).toEqual([{ ...seenByCaller, rules: ['plan'] }]);
});
