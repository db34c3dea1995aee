import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { randomPort } from '../../services/cli/stack/ports.ts';
import { allow, document, principal } from '../support/config.ts';
import { expectProblem } from '../support/http.ts';
import { startStack } from '../support/stack.ts';
import { startUpstream } from '../support/upstream.ts';
import { latch, times, until } from '../support/wait.ts';

const realm = (name, spec) =>
  document('Realm', name, {
    hosts: [name],
    resources: [{ type: 'record', path: '/records/{id}' }],
    ...spec,
  });

describe.each(['gate', 'envoy'])('delivery: %s', (delivery) => {
  let stack, upstream, impatient;
  beforeAll(async () => {
    impatient = await startUpstream();
    stack = await startStack({
      replicas: 2,
      gate: { timeouts: { arbitration: '2s' } },
      realm: { delivery, forwardHeaders: ['x-account'] },
      rules: [allow('refund')],
      more: [
        principal('muninn', ['agent']),
        realm('closed', { delivery, upstream: `http://127.0.0.1:${await randomPort()}` }),
        realm('impatient', {
          delivery,
          upstream: impatient.url.replace('127.0.0.1', 'localhost'),
          routeTimeout: '1s',
        }),
      ],
    });
    ({ upstream } = stack);
  });

  const binary = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

  test.each([
    [
      'gzip',
      201,
      { 'content-encoding': 'gzip', 'content-type': 'application/json' },
      gzipSync('{}'),
      'committed',
    ],
    ['binary', 200, { 'content-type': 'image/png', 'x-name': 'caf\xe9' }, binary, 'committed'],
    ['long-header', 200, { 'x-long': 'x'.repeat(20_000) }, binary, 'committed'],
    ['empty', 204, {}, Buffer.alloc(0), 'committed'],
    ['see-other', 303, { location: '/records/elsewhere' }, Buffer.alloc(0), 'committed'],
    ['moved', 307, { location: '/records/elsewhere' }, Buffer.alloc(0), 'failed'],
    ['repeated', 451, { 'set-cookie': ['a=1', 'b=2'] }, Buffer.from('no'), 'failed'],
    ['acted-then-failed', 503, { 'retry-after': '9' }, Buffer.from('oops'), 'unknown'],
  ])(
    'the answer %s (%i) is replayed as it was first sent',
    async (id, status, headers, body, outcome) => {
      const path = `/records/${id}`;
      upstream.on(path, (response) => response.writeHead(status, headers).end(body));
      const write = () => stack.write(path, {}, { key: id });
      const [first, again] = [await write(), await write()];
      for (const answer of [first, again]) {
        expect([answer.status, answer.bytes.toString('hex'), answer.outcomeId]).toEqual([
          status,
          body.toString('hex'),
          first.outcomeId,
        ]);
        expect(answer.headers).toMatchObject(headers);
      }
      expect(upstream.writes(path)).toHaveLength(1);
      expect(upstream.seen.at(-1).url).toBe(path);
      expect(await stack.receiptOf(first)).toMatchObject({
        status: outcome,
        billable: outcome === 'committed',
      });
    },
  );

  test.each([
    ['answers 503', 503, (response) => response.writeHead(503).end()],
    ['hangs up', 502, (response) => response.destroy()],
  ])(
    "an upstream that %s is hit once, whatever the caller's x-envoy headers",
    async (_name, status, handler) => {
      const path = `/records/retried-${status}`;
      upstream.on(path, handler);
      upstream.on(path, handler, 'GET');
      const headers = {
        'x-forwarded-for': '10.0.0.1',
        'x-envoy-internal': 'true',
        'x-envoy-retry-on': '5xx,reset,retriable-status-codes',
        'x-envoy-retriable-status-codes': '503',
        'x-envoy-max-retries': '3',
        'x-envoy-hedge-on-per-try-timeout': 'true',
        'x-envoy-upstream-rq-per-try-timeout-ms': '1',
        'x-envoy-upstream-rq-timeout-ms': '1',
        'x-envoy-upstream-rq-timeout-alt-response': 'true',
      };
      const answers = [
        await stack.read(path, { headers }),
        await stack.write(path, {}, { headers }),
      ];
      expect(answers.map((answer) => answer.status)).toEqual([status, status]);
      expect(upstream.seen.filter(({ url }) => url === path).map(({ method }) => method)).toEqual([
        'GET',
        'POST',
      ]);
    },
  );

  test("the receipt's link is added to the upstream's own", async () => {
    upstream.on('/records/linked', (response) =>
      response.writeHead(200, { link: '</next>; rel="next"' }).end(),
    );
    const { headers, outcomeId } = await stack.write('/records/linked', {});
    expect(headers.link).toBe(`</v1/receipts/${outcomeId}>; rel="receipt", </next>; rel="next"`);
  });

  test('a key is bound to its request, and belongs to its principal', async () => {
    const key = 'bound';
    const first = await stack.write('/records/bound', '{"a":1}', { key });
    for (const other of [
      stack.write('/records/bound', '{"a": 1}', { key }),
      stack.write('/records/other', '{"a":1}', { key }),
      stack.write('/records/bound?notify=1', '{"a":1}', { key }),
      stack.write('/records/bound', '{"a":1}', { key, method: 'PUT' }),
      stack.write('/records/bound', '{"a":1}', { key, headers: { 'content-type': 'text/plain' } }),
      stack.write('/records/bound', '{"a":1}', { key, headers: { 'x-account': '2' } }),
    ]) {
      expectProblem(await other, 409, 'key-reused', { gate: 'arbitration' });
    }
    expect((await stack.write('/records/bound', '{"a":1}', { key: '"bound"' })).outcomeId).toBe(
      first.outcomeId,
    );

    await stack.write('/records/bound', '{"a":1}', { key, as: 'muninn' });
    expect(
      new Set(upstream.writes('/records/bound').map(({ headers }) => headers['idempotency-key']))
        .size,
    ).toBe(2);
  });

  test('writes to one resource take turns, and others do not wait', async () => {
    let running = 0;
    let most = 0;
    upstream.on('/records/turns', async (response) => {
      most = Math.max(most, ++running);
      await stack.read('/records/pause');
      running--;
      response.end();
    });
    const answers = await times(20, () => stack.write('/records/turns', {}));
    expect([most, new Set(answers.map(({ status }) => status))]).toEqual([1, new Set([200])]);

    const allArrived = latch();
    upstream.on('/refunds', async (response) => {
      if (upstream.writes('/refunds').length === 5) allArrived.open();
      await allArrived.opened;
      response.end();
    });
    expect((await times(5, () => stack.write('/refunds', {}))).map(({ status }) => status)).toEqual(
      Array(5).fill(200),
    );
  });

  test('a wait for a key or a resource ends', async () => {
    const slow = latch();
    upstream.on('/records/slow', (response) => slow.opened.then(() => response.end('done')));
    const first = stack.write('/records/slow', {}, { key: 'slow' });
    await until(() => upstream.writes('/records/slow').length);

    const [sameKey, otherKey] = await Promise.all([
      stack.write('/records/slow', {}, { key: 'slow' }),
      stack.write('/records/%73low', {}),
    ]);
    expectProblem(sameKey, 409, 'in-flight');
    expectProblem(otherKey, 409, 'resource-busy');
    expect([sameKey.headers['retry-after'], otherKey.headers['retry-after']]).toEqual(['1', '1']);

    slow.open();
    expect((await first).text).toBe('done');
    expect(upstream.writes('/records/slow')).toHaveLength(1);
  });

  test.each([401, 429])('an upstream %i leaves the key free', async (status) => {
    const path = `/records/${status}`;
    upstream.on(path, (response) =>
      response.writeHead(upstream.writes(path).length === 1 ? status : 200).end(),
    );
    const write = () => stack.write(path, {}, { key: path });
    expect(await write()).toMatchObject({ status, outcomeId: undefined });
    expect([(await write()).status, (await write()).status, upstream.writes(path).length]).toEqual([
      200, 200, 2,
    ]);
  });

  test('a write that was never sent leaves the key free', async () => {
    expectProblem(
      await stack.write('/records/unsent', {}, { key: 'unsent', headers: { host: 'closed' } }),
      502,
      'never-sent',
    );
    expect((await stack.write('/records/unsent', {}, { key: 'unsent' })).status).toBe(200);
  });

  test.each([
    ['hangs up', 502, (response) => response.destroy()],
    [
      'breaks off',
      502,
      (response) =>
        response.writeHead(200, { 'content-length': 9 }).write('half', () => response.destroy()),
    ],
    ['stays silent', 504, () => {}],
  ])(
    'when the upstream %s, the outcome is unknown and the write is never sent again',
    async (name, status, handler) => {
      const path = `/records/${name.replace(' ', '-')}`;
      impatient.on(path, handler);
      const write = () => stack.write(path, {}, { key: path, headers: { host: 'impatient' } });
      const lost = await write();
      expectProblem(lost, status, 'outcome-unknown');
      expectProblem(await write(), 409, 'outcome-unknown');
      expect(await stack.receiptOf(lost)).toMatchObject({
        status: 'unknown',
        billable: false,
        responseDigest: null,
      });
      expect(impatient.writes(path)).toHaveLength(1);

      impatient.on(path, (response) => response.end());
      await until(
        async () =>
          (await stack.write(path, {}, { headers: { host: 'impatient' } })).status === 200,
      );
    },
  );

  test('a request is in the ledger before it reaches the upstream', async () => {
    const tell = async (response, { headers }) => {
      const records = await stack.recordsOf({ requestId: headers['x-norngate-request-id'] });
      response.end(JSON.stringify(records.map(({ decision }) => decision)));
    };
    upstream.on('/records/witness', tell);
    upstream.on('/records/witness', tell, 'GET');
    expect([
      (await stack.read('/records/witness')).json,
      (await stack.write('/records/witness', {})).json,
    ]).toEqual([['allow'], ['allow']]);
  });
});
