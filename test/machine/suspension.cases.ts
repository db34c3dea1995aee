import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import { keyOf } from '../support/config.ts';
import { expectFault } from '../support/contract.ts';
import { expectProblem } from '../support/http.ts';
import { answersByReplica } from '../support/stack.ts';
import { latch, times, until } from '../support/wait.ts';

const expectSuspended = (answer) => expectProblem(answer, 403, 'principal-suspended');

export function suspensionCases(world) {
  const suspend = (principal, as = 'editor') =>
    world.operate('principal.suspend', { principal }, { as });
  const resume = (principal, as = 'editor') =>
    world.operate('principal.resume', { principal }, { as });

  test('it stops all that an agent sends or has waiting, on every replica', async () => {
    const { stack } = world;
    const { upstream } = stack;
    const { approvalId } = (await stack.ask('/refunds', { granted: true })).json;
    await stack.decide(approvalId, 'approve');
    const held = times(4, (at) => stack.write('/refunds', { held: at }));
    await times(4, (at) => stack.pending({ held: at }));

    // One write of huginn's waits behind muninn's, and another is in its rehearsal.
    const upstreamAnswers = latch();
    const slowly = (response) =>
      upstreamAnswers.opened.then(() =>
        response.setHeader('content-type', 'application/json').end('{}'),
      );
    upstream.on('/records/busy', slowly);
    upstream.on('/drafts/slow', slowly, 'GET');
    const ahead = stack.write('/records/busy', {}, { as: 'muninn' });
    await until(() => upstream.writes('/records/busy').length);
    const inLine = stack.write('/records/busy', {});
    const rehearsing = stack.write('/drafts/slow', {}, { method: 'PATCH' });
    await until(async () => (await stack.sql('select from write_keys where awaited')).length);
    await until(() => upstream.seen.some(({ url }) => url === '/drafts/slow'));

    const before = await answersByReplica(stack);
    const suspended = await suspend('huginn');

    expect(suspended.json).toEqual({ principal: 'huginn', suspended: true });
    [...(await held), await inLine].forEach(expectSuspended);
    await until(async () =>
      (await times(8, () => stack.read('/records/1'))).every(({ status }) => status === 403),
    );

    (await answersByReplica(stack)).forEach((count, at) =>
      expect(count).toBeGreaterThan(before[at]),
    );

    expectSuspended(await stack.ask('/refunds', { granted: true }));
    expectSuspended(await stack.asgard('/v1/keys', { as: 'huginn' }));
    upstreamAnswers.open();
    expectSuspended(await rehearsing);
    expect((await ahead).status).toBe(200);
    expect(upstream.writes().map(({ headers }) => headers['x-norngate-principal'])).toEqual([
      'muninn',
    ]);
    expect((await world.operate('status', {}, { as: 'viewer' })).json.suspended).toEqual([
      'huginn',
    ]);
    expect((await world.operate('status', {}, { as: 'loki' })).json.suspended).toEqual([]);
    expect(await stack.recordsOf(suspended)).toMatchObject([
      { action: 'principal.suspend', decision: 'allow', principal: 'editor' },
      { reason: 'suspended', resource: 'principal:huginn', principal: 'editor' },
    ]);

    expectFault(await resume('huginn', 'loki'), 'source_missing', 'not_found');
    await resume('huginn');
    await stack.untilFlowing();
    expect((await stack.ask('/refunds', { granted: true })).status).toBe(200);
  });

  test("it holds for a token's subject, and without the signal that announces it", async () => {
    const as = { token: await world.issuer.sign({ sub: 'bot', groups: ['agents'] }) };
    const statuses = async () =>
      new Set(
        (await times(8, () => world.stack.read('/records/1', { as }))).map(({ status }) => status),
      );
    await suspend('corp:acme:bot');
    await until(async () => !(await statuses()).has(200));
    await world.stack.sql('delete from suspensions');
    await until(async () => !(await statuses()).has(403));
    expect(await statuses()).toEqual(new Set([200]));
    for (const name of ['nobody', 'corp:other:bot', 'norngate:admin'])
      expectFault(await suspend(name, 'odin'), 'source_missing', 'not_found');
  });

  test('it holds for a call whose body is still on its way', async () => {
    const { asgard, ca } = world.stack.info();
    const { approvalId } = (await world.stack.ask('/refunds', { slow: true })).json;
    const headers = { authorization: `Bearer ${keyOf('sigrun')}`, expect: '100-continue' };
    const slow = request(`${asgard}/v1/approvals/${approvalId}`, {
      method: 'POST',
      headers,
      ca: readFileSync(ca),
    });
    await once(slow, 'continue');
    await suspend('sigrun');
    const [answer] = await once(slow.end('{"decision":"approve"}'), 'response');
    await resume('sigrun');
    expect(await text(answer)).toContain('principal-suspended');
  });

  test("a token's subject is suspended under the name that its records have", async () => {
    expect((await suspend('corp:acme:cn=bot,ou=x')).json.principal).toBe('corp:acme:cn=bot%2Cou=x');
    expect((await resume('corp:acme:cn=bot%2Cou=x')).json.principal).toBe(
      'corp:acme:cn=bot%2Cou=x',
    );
  });

  test('only an admin can lock an admin out of Asgard', async () => {
    await suspend('odin');
    expect((await world.operate('status', {}, { as: 'odin' })).status).toBe(200);
    await suspend('odin', 'admin');
    expectFault(await resume('odin', 'odin'), 'policy_denied', 'principal_suspended', 403);
    expectFault(await resume('odin', 'editor'), 'policy_denied', 'tenant_permission_denied');
    expect((await resume('odin', 'admin')).status).toBe(200);
    expectFault(await suspend('editor'), 'validation_failed', 'input_invalid');
  });
}
