import { readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import pg from 'pg';
import { svidOf } from '../support/certificates.ts';
import { principal } from '../support/config.ts';
import { expectFault } from '../support/contract.ts';
import { expectProblem } from '../support/http.ts';
import { startAsgard } from '../support/remote.ts';
import { failuresOf, times, traffic, until } from '../support/wait.ts';
import { SPIFFE_ID } from './world.ts';

export function executionCases(world) {
  let doomed, draining, idle;
  beforeAll(async () => {
    idle = await world.call('execution_events', { id: await endless() });
    [doomed, draining] = await times(2, () => startAsgard(world.stack));
  });

  /** An execution that seems to run on a replica of its own. */
  async function endless(as) {
    const { execution_id: id } = (await world.operate('status', {}, { as })).execution;
    await world.stack.sql(
      `update executions set state = 'running', sealed_ending = null, finished_at = null,
         lease_until = now() + '1 hour' where id = $1`,
      [id],
    );
    return id;
  }

  async function withLock(statement, work) {
    const connection = new pg.Client(world.stack.info().databaseUrl);
    await connection.connect();
    await connection.query(`begin; ${statement}`);
    return work().finally(() => connection.end());
  }

  /** Meanwhile `trust.rotate` and `ledger.verify` wait, before they have changed anything. */
  const withKeysLocked = (work) => withLock('lock table signing_keys', work);
  const keyCount = async () => (await world.stack.asgard('/v1/keys')).json.keys.length;
  const keyed = (key) => ({ headers: { 'idempotency-key': key } });

  test('an execution is followed live on another replica, and every attachment replays it', async () => {
    const [id, live] = await withKeysLocked(async () => {
      const { execution_id: id } = (await world.submit('ledger.verify')).json;
      const stream = await doomed.machine.call('execution_events', { id });
      await until(() => stream.events.length > 0);
      expect((await doomed.machine.call('execution', { id })).json.state).toBe('running');
      return [id, stream];
    });
    const { events } = await live.ended;
    expect(events.map(({ kind }) => kind)).toEqual([
      'operation.started',
      'operation.progress',
      'operation.succeeded',
    ]);
    expect((await world.finish(id, { headers: { 'last-event-id': '2' } })).events).toEqual(events);
  });

  test('it belongs to its actor alone', async () => {
    const tokenOf = async (sub, groups = ['viewers']) => ({
      token: await world.issuer.sign({ sub, groups }),
    });
    const { execution } = await world.operate('status', {}, { as: await tokenOf('viewer') });
    const id = execution.execution_id;
    for (const name of ['execution', 'execution_events']) {
      for (const as of ['admin', 'viewer', await tokenOf('another')])
        expectFault(
          await world.call(name, { id, as }),
          'policy_denied',
          'execution_actor_mismatch',
          403,
        );
      const demoted = await world.call(name, { id, as: await tokenOf('viewer', []) });
      expectFault(demoted, 'policy_denied', 'tenant_permission_denied', 403);
    }
    expect((await world.call('execution', { id, as: await tokenOf('viewer') })).json).toEqual(
      execution,
    );
  });

  test('trust.rotate under traffic fails no call, and with a key it runs once on any replica', async () => {
    const { stack } = world;
    const before = await keyCount();
    const load = traffic(3, async (at) => {
      const write = await stack.write(`/records/${at}`, {});
      return write.status === 200 ? doomed.asgard(`/v1/receipts/${write.outcomeId}/proof`) : write;
    });
    await load.more(6);
    const rotations = await times(4, (at) =>
      [stack, doomed][at % 2].machine.operate(
        'trust.rotate',
        { approval: true },
        { context: { target: 'local' }, ...keyed('once') },
      ),
    );
    await load.more(6);
    expect(failuresOf(await load.stop())).toEqual([]);
    expect(new Set(rotations.map(({ execution }) => execution.execution_id)).size).toBe(1);
    expect(rotations[0].json).toEqual({ initialized: true, unsealed: true, manager_ready: true });
    expect(await keyCount()).toBe(before + 1);
    expectFault(await world.submit('status', {}, keyed('once')), 'conflict', 'key_reused', 409);
    expect((await world.operate('status', {}, { as: 'viewer', ...keyed('once') })).status).toBe(
      200,
    );
  });

  test("it also replaces a stack's CA, and the old bundle and the old SVIDs still serve", async () => {
    const { stack } = world;
    const [oldBundle, oldSvid] = [readFileSync(stack.info().ca), await svidOf(stack, SPIFFE_ID)];
    await times(2, () => world.operate('trust.rotate', { approval: true }));
    const [newest] = /^-----[^]+?END CERTIFICATE-----/.exec(readFileSync(stack.info().ca, 'utf8'));
    expect(oldBundle.includes(newest)).toBe(false);
    await until(() => stack.asgard('/v1/keys', { ca: newest }).catch(() => undefined));
    for (const { cert, key } of [oldSvid, await svidOf(stack, SPIFFE_ID)]) {
      const options = { as: null, ca: oldBundle, cert, key };
      expect((await stack.asgard('/v1/keys', options)).status).toBe(200);
      expectProblem(await stack.mesh('/models/1', options), 403, 'no-matching-rule');
    }

    // A key that does not fit is found before anything changes.
    const [before, keyFile] = [await keyCount(), `${stack.state}/ca-key.pem`];
    const key = readFileSync(keyFile);
    writeFileSync(keyFile, oldSvid.key);
    expectFault(
      await world.operate('trust.rotate', { approval: true }),
      'verification_failed',
      'trust_invalid',
    );
    writeFileSync(keyFile, key);
    expect(await keyCount()).toBe(before);
  });

  test('a result too large for an event is fetched, and the context is not stored in the clear', async () => {
    const many = Array.from({ length: 1000 }, (_, at) => principal(`p${at}`.padEnd(63, 'x'), []));
    const { json, events } = await world.operate('config.plan', {
      documents: [...world.documents(), ...many],
    });
    expect([json.changes.added.length, 'result' in events.at(-1)]).toEqual([1000, false]);
    await world.operate('status', {}, { context: { resource: 'private-selector' } });
    const rows = await world.stack.sql('select * from executions');
    expect(rows.flatMap(Object.values).join()).not.toMatch(/private-selector|xxxxxxxx/);
  });

  test("a stream ends with its token, or its actor's suspension, and the execution goes on", async () => {
    const claims = { sub: 'brief', groups: ['viewers'] };
    const lasting = { token: await world.issuer.sign(claims) };
    const id = await endless(lasting);
    const exp = Math.floor(Date.now() / 1000) + 2;
    const as = { token: await world.issuer.sign({ ...claims, exp }) };
    const longer = await world.call('execution_events', { id, as: lasting });
    const { events } = await (await world.call('execution_events', { id, as })).ended;
    expect(Math.abs(Date.now() - exp * 1000)).toBeLessThan(1000);
    expect(events.map(({ kind }) => kind)).toEqual(['operation.started']);
    expectFault(
      await world.call('execution_events', { id, as }),
      'authentication_failed',
      'credential_expired',
      401,
    );
    expect((await world.call('execution', { id, as: lasting })).json.state).toBe('running');
    await world.operate('principal.suspend', { principal: 'corp:acme:brief' });
    expect((await longer.ended).events).toHaveLength(1);
  });

  test('one whose Asgard is killed ends failed and is not run again, and one that is shut down is cancelled', async () => {
    const before = await keyCount();
    const rotate = ({ machine }) =>
      machine.submit('trust.rotate', { approval: true }, keyed('killed'));
    const [killed, cancelled] = await withKeysLocked(async () => {
      const admitted = [await rotate(doomed), await draining.machine.submit('ledger.verify')];
      const ids = admitted.map(({ json }) => json.execution_id);
      await doomed.running.stop('SIGKILL');
      void draining.running.stop();
      return [ids[0], await world.finish(ids[1])];
    });
    expect(cancelled.execution).toMatchObject({
      state: 'cancelled',
      error: { cause: 'asgard_stopping' },
    });
    const { execution } = await world.finish(killed);
    expect(execution).toMatchObject({ state: 'failed', error: { cause: 'asgard_lost' } });
    expect((await rotate(world.stack)).json).toEqual(execution);
    expect(await keyCount()).toBe(before);
  });

  test('one that runs for 30 minutes fails, and an old one is forgotten', async () => {
    const id = await endless();
    const age = (change) => world.stack.sql(`update executions set ${change} where id = $1`, [id]);
    await age(`started_at = now() - interval '30 minutes'`);
    expect((await world.finish(id)).execution.error).toMatchObject({ code: 'timeout' });
    await age('kept_until = now()');
    await until(async () => (await world.call('execution', { id })).status === 404);
  });

  test('an actor can have only so many running', async () => {
    const answers = await withLock(
      `select pg_advisory_xact_lock(hashtextextended('suspension/muninn', 0))`,
      () => times(40, () => world.submit('principal.resume', { principal: 'muninn' })),
    );
    const refused = answers.filter(({ status }) => status !== 202);
    expect(refused.length).toBe(8);
    expectFault(refused[0], 'conflict', 'at_capacity', 429);
    expect(refused[0].json.error.retryable).toBe(true);
  });

  test('an idle stream gets a comment every 15 seconds, which is no event', async () => {
    await until(() => idle.text.endsWith('\n\n: keepalive\n\n'));
    expect(idle.events).toHaveLength(1);
    idle.close();
  });
}
