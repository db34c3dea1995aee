// What becomes of a write whose answer was lost: an operator resolves it, or it is sent again.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { allow, document, principal } from '../support/config.ts';
import { expectProblem } from '../support/http.ts';
import { norngate } from '../support/processes.ts';
import { startStack } from '../support/stack.ts';
import { latch, times, until } from '../support/wait.ts';

const resource = (type, more) => ({ type, path: `/${type}/{id}`, ...more });
const limit = { sum: 'request.body.amount', max: 10, per: '1h' };
const approval = { approvers: ['finance'] };
const sandbox = { mode: 'shadow', invariants: [{ name: 'open', expr: 'before.credit == 100' }] };

let stack, upstream;
beforeAll(async () => {
  const resources = [
    resource('gate'),
    resource('envoy', { delivery: 'envoy' }),
    resource('never', { idempotentFor: '0s' }),
    resource('briefly', { idempotentFor: '1ms' }),
    resource('rehearsed', { sandbox }),
  ];
  stack = await startStack({
    realm: { idempotentFor: '1h', tenants: ['acme'] },
    resources: [
      ...resources,
      resource('counted'),
      resource('asked'),
      resource('spent', { idempotentFor: '0s' }),
    ],
    rules: [
      ...resources.map(({ type }) => allow(type)),
      allow('counted', { limit }),
      allow('spent', { limit }),
      allow('asked', { approval }),
    ],
    more: [
      document('Tenant', 'other'),
      principal('odin', ['norngate:editor']),
      principal('loki', ['norngate:editor'], { tenant: 'other' }),
    ],
  });
  ({ upstream } = stack);
});

const HANG_UP = (response) => response.destroy();
const says = (status) => (response) => response.writeHead(status).end(`said ${status}`);

/** The upstream answers each try in turn like this, and any further one like the last. */
function scripted(path, handlers, { body = { amount: 6 }, ...options } = {}) {
  upstream.on(path, (response) =>
    (handlers[upstream.writes(path).length - 1] ?? handlers.at(-1))(response),
  );
  return (more) => stack.write(path, body, { key: path, ...options, ...more });
}
const resolve = ({ outcomeId }, status, as) =>
  stack.operate('outcome.resolve', { outcomeId, status }, as);
const unknowns = async () =>
  (await stack.asgard('/v1/outcomes?status=unknown')).json.outcomes.map(
    ({ outcomeId }) => outcomeId,
  );
const billed = async () => (await stack.asgard('/v1/usage')).json.usage[0]?.billable ?? 0;

describe('an operator resolves it', () => {
  test('as committed: it is billed, and a retry gets the new receipt and sends nothing', async () => {
    const write = scripted('/never/committed', [HANG_UP]);
    const lost = await write();
    expect(await unknowns()).toEqual([lost.outcomeId]);
    const before = await billed();
    const { status, json } = await resolve(lost, 'committed', 'odin');
    expect([status, await unknowns(), await billed()]).toEqual([200, [], before + 1]);

    const again = await write();
    expectProblem(again, 409, 'outcome-expired');
    expect(again.outcomeId).toBe(json.outcomeId);
    const first = await stack.receiptOf(lost);
    expect(first.status).toBe('unknown');
    expect((await stack.read(`/v1/receipts/${again.outcomeId}`)).json).toMatchObject({
      status: 'committed',
      supersedes: lost.outcomeId,
      resolvedBy: 'odin',
      principal: 'huginn',
      requestId: lost.requestId,
      requestDigest: first.requestDigest,
    });
    expect(upstream.writes('/never/committed')).toHaveLength(1);

    await stack.operate('subject.erase', { subject: 'never:committed', approval: true });
    expect(
      await stack.sql('select digest from write_keys where outcome_id = $1', [json.outcomeId]),
    ).toEqual([{ digest: null }]);
  });

  test('as failed: the key, the resource and the limit are free again', async () => {
    const write = scripted('/spent/failed', [HANG_UP, says(200)]);
    const lost = await write();
    expectProblem(await stack.write('/spent/other', { amount: 6 }), 403, 'limit-exceeded');
    const args = ['outcomes', 'resolve', lost.outcomeId, 'failed', '--state-dir', stack.state];
    expect(await norngate(args)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('as failed'),
    });
    expect([(await write()).text, (await write()).text]).toEqual(['said 200', 'said 200']);
    expect(upstream.writes('/spent/failed')).toHaveLength(2);
    // The key now holds another outcome's answer.
    expect((await stack.asgard(`/v1/audit/${lost.requestId}/payload`)).json.response).toBeNull();
  });

  test('once, only if it is unknown, and neither from another tenant nor as its caller', async () => {
    const lost = await scripted('/never/raced', [says(503)])({ as: 'odin' });
    expect((await resolve(lost, 'failed', 'sigrun')).status).toBe(403);
    expect((await resolve(lost, 'failed', 'loki')).json.error.cause).toBe('not_found');
    expect((await resolve(lost, 'failed', 'odin')).text).toContain('self_resolution');
    expect((await resolve(await stack.write('/never/fine', {}), 'failed')).text).toContain(
      'outcome_known',
    );
    const answers = await times(6, (at) => resolve(lost, at % 2 ? 'failed' : 'committed'));
    expect(answers.filter(({ status }) => status === 200)).toHaveLength(1);
    expect((await stack.recordsOf(lost)).filter(({ supersedes }) => supersedes)).toHaveLength(1);
  });
});

describe.each(['gate', 'envoy'])('within idempotentFor, by %s', (type) => {
  test.each([
    ['a lost answer', HANG_UP],
    ['a 5xx', says(500)],
  ])('retries after %s are sent again, once and under the same key', async (name, handler) => {
    const path = `/${type}/${name.replaceAll(' ', '-')}`;
    const write = scripted(path, [handler, says(201)]);
    const lost = await write();
    const retries = await times(5, () => write());
    expect(new Set(retries.map(({ text, outcomeId }) => text + outcomeId)).size).toBe(1);
    expect(await stack.receiptOf(retries[0])).toMatchObject({
      status: 'committed',
      supersedes: lost.outcomeId,
    });
    const [first, ...others] = upstream
      .writes(path)
      .map(({ headers }) => headers['idempotency-key']);
    expect(others).toEqual([first]);
    expect(await unknowns()).not.toContain(lost.outcomeId);
    expect((await resolve(lost, 'failed')).text).toContain('outcome_known');
  });

  test.each([401, 403, 409])('a %i to a later try leaves the first in doubt', async (status) => {
    const path = `/${type}/declined-${status}`;
    const write = scripted(path, [HANG_UP, says(status), says(200)]);
    const lost = await write();
    expect(lost.headers['retry-after']).toBe('1');
    expect(await write()).toMatchObject({ status, outcomeId: lost.outcomeId });
    expectProblem(await stack.write(path, { other: 1 }, { key: path }), 409, 'key-reused');
    expect(await unknowns()).toContain(lost.outcomeId);
    expect(await stack.receiptOf(await write())).toMatchObject({ supersedes: lost.outcomeId });
  });
});

test.each([
  ['it is switched off', '/never/off', () => {}],
  ['its time is over', '/briefly/over', () => {}],
  ['the retry has other conditions', '/gate/conditional', () => {}, { 'if-match': '"7"' }],
  [
    'its subject is erased',
    '/gate/erased',
    () => stack.operate('subject.erase', { subject: 'gate:erased', approval: true }),
  ],
  [
    'the sandbox now refuses it',
    '/rehearsed/moved',
    (path) => upstream.states.set(path, { credit: 6 }),
  ],
])('it is not sent again if %s', async (...[, path, meanwhile, headers]) => {
  const write = scripted(path, [HANG_UP, says(200)], { method: 'PATCH' });
  const lost = await write();
  await Promise.resolve(meanwhile(path));
  const again = await write({ headers });
  expectProblem(again, 409, 'outcome-unknown');
  expect([again.outcomeId, upstream.writes(path).length]).toEqual([lost.outcomeId, 1]);
});

test('a later try takes no further charge, and cannot be resolved while it runs', async () => {
  const arrived = latch();
  const write = scripted('/counted/1', [HANG_UP, arrived.open]);
  const lost = await write();
  const running = write();
  const response = await arrived.opened;
  expect((await resolve(lost, 'failed')).json.error.code).toBe('conflict');
  response.end();
  expect((await running).status).toBe(200);
  expect((await stack.write('/counted/2', { amount: 4 })).status).toBe(200);
  expectProblem(await stack.write('/counted/3', { amount: 1 }), 403, 'limit-exceeded');
});

test("a later try runs under the first one's approval, unless that was withdrawn", async () => {
  const lose = async (body) => {
    const write = scripted(`/asked/${body.n}`, [HANG_UP, says(200)], { body });
    const held = write();
    const { approvalId } = await stack.pending(body);
    await stack.decide(approvalId, 'approve');
    await until(async () => (await held).status === 502);
    return { write, approvalId };
  };
  const approved = await lose({ n: 1 });
  expect(await stack.receiptOf(await approved.write())).toMatchObject({
    status: 'committed',
    approvedBy: ['sigrun'],
  });

  const withdrawn = await lose({ n: 2 });
  await stack.decide(withdrawn.approvalId, 'deny');
  expectProblem(await withdrawn.write(), 409, 'outcome-unknown');
  expect(upstream.writes('/asked/2')).toHaveLength(1);
});
