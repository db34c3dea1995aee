// Where the two deliveries differ, and answers that are large or come slowly.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { randomPort } from '../../services/cli/stack/ports.ts';
import { allow, document, keyOf, UPSTREAM_TOKEN } from '../support/config.ts';
import { lockTable } from '../support/database.ts';
import { expectProblem, sendHttp2 } from '../support/http.ts';
import { envoyStat, startStack } from '../support/stack.ts';
import { changedEnvoy } from '../support/stand-ins.ts';
import { startUpstream } from '../support/upstream.ts';
import { latch, times, until } from '../support/wait.ts';

const MiB = 1024 * 1024;
const DELIVERIES = ['gate', 'envoy'];
const EVENTS = { 'content-type': 'text/event-stream' };
const authorization = `Bearer ${keyOf('huginn')}`;
const resources = DELIVERIES.map((type) => ({ type, path: `/${type}/{id}`, delivery: type }));

let stack, upstream, impatient;
beforeAll(async () => {
  impatient = await startUpstream();
  const closed = `http://127.0.0.1:${await randomPort()}`;
  stack = await startStack({
    gate: { ingress: { maxBodyBytes: 16 * MiB } },
    realm: { forwardHeaders: ['x-account'] },
    resources: [
      ...resources,
      { type: 'shadowed', path: '/shadowed/{id}', sandbox: { mode: 'shadow' } },
    ],
    rules: [...DELIVERIES, 'shadowed'].map((type) => allow(type)),
    more: [
      document('Realm', 'closed', { hosts: ['closed'], upstream: closed, resources }),
      document('Realm', 'impatient', {
        hosts: ['impatient'],
        upstream: impatient.url,
        routeTimeout: '1s',
        resources,
      }),
    ],
  });
  ({ upstream } = stack);
});

/** Resolves at the head of the answer. */
async function open(path, host = 'app.example') {
  const headers = { authorization, host, 'idempotency-key': path };
  const outgoing = request(stack.gateway + path, { method: 'POST', headers, agent: false });
  return (await once(outgoing.end(), 'response'))[0];
}
const retry = (path, host = 'app.example') =>
  stack.write(path, undefined, { key: path, headers: { host, 'content-type': undefined } });
const outcomeOf = (response) => ({ outcomeId: response.headers['x-norngate-outcome-id'] });
const forwarded = () =>
  envoyStat(stack, `cluster.upstream/127.0.0.1_${new URL(upstream.url).port}.upstream_rq_total`);

test('Envoy forwards only what it is to deliver, and the upstream cannot tell the difference', async () => {
  const headers = {
    'x-account': ['1', '2'],
    'x-other': 'no',
    cookie: 'a=1',
    'x-norngate-tenant': 'evil',
  };
  const counts = [await forwarded()];
  for (const type of DELIVERIES) {
    await stack.write(`/${type}/same`, { a: 1 }, { headers });
    counts.push(await forwarded());
  }
  expect(counts).toEqual([0, 0, 1]);
  const [byGate, byEnvoy] = upstream.writes();
  expect(byEnvoy.body).toEqual(byGate.body);
  const { connection: _, ...expected } = byGate.headers;
  expect(byEnvoy.headers).toEqual({
    ...expected,
    authorization: `Bearer ${UPSTREAM_TOKEN}`,
    'idempotency-key': expect.stringMatching(/^[0-9a-f]{64}$/),
    'x-norngate-request-id': expect.stringMatching(/^req_/),
  });
});

test('Envoy forwards no body but the one that was judged, and no trailers', async () => {
  const head = (key) => ({
    ':method': 'POST',
    ':path': '/envoy/frames',
    authorization,
    'idempotency-key': key,
  });
  const trailers = { note: 'x' };
  expect((await sendHttp2(stack.gateway, head('a'), { body: 'one', trailers })).status).toBe(200);
  expect((await sendHttp2(stack.gateway, head('b'))).status).toBe(200);
  expectProblem(await sendHttp2(stack.gateway, head('c'), { trailers }), 400, 'bad-http');

  const tampering = await changedEnvoy(stack, ({ manager }) =>
    manager.http_filters.splice(1, 0, {
      name: 'tamper',
      typed_config: {
        '@type': 'type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua',
        default_source_code: {
          inline_string: 'function envoy_on_request(h) h:body():setBytes("two") end',
        },
      },
    }),
  );
  const headers = { 'content-type': 'text/plain' };
  expectProblem(
    await tampering.write('/envoy/frames', 'one', { headers }),
    503,
    'admission-invalid',
  );
  expect(
    upstream.writes('/envoy/frames').map(({ body, trailers: got }) => [String(body), got]),
  ).toEqual([
    ['one', {}],
    ['', {}],
  ]);
});

test.each([
  ['gate', 'loses nothing', '"done"'],
  ['envoy', 'makes the outcome unknown', 'outcome-unknown'],
])('by %s, a caller that hangs up %s', async (type, _what, expected) => {
  const path = `/${type}/left`;
  const arrived = latch();
  upstream.on(path, (response) => arrived.open(response));
  const leave = new AbortController();
  const first = stack.write(path, {}, { key: path, signal: leave.signal });
  const response = await arrived.opened;
  leave.abort();
  await expect(first).rejects.toThrow('aborted');
  await until(async () => (await envoyStat(stack, 'http.http.downstream_rq_active')) === 0);
  response.end('"done"');
  expect((await stack.write(path, {}, { key: path })).text).toContain(expected);
  expect(upstream.writes(path)).toHaveLength(1);
});

describe.each(DELIVERIES)('by %s', (type) => {
  test('events arrive as they are sent, the end after the outcome, and a retry gets them all', async () => {
    const path = `/${type}/events`;
    const arrived = latch();
    upstream.on(path, (response) => {
      response.writeHead(200, EVENTS).write('data: 1\n\n');
      arrived.open(response);
    });
    const answer = await open(path);
    expect(String((await once(answer, 'data'))[0])).toBe('data: 1\n\n');
    expect(answer.headers).toMatchObject({ ...EVENTS, 'x-norngate-verdict': 'allow' });

    // While this lock is held, no outcome can be stored.
    const unlock = await lockTable(stack, 'write_keys');
    const rest = buffer(answer);
    (await arrived.opened).end('data: 2\n\n');
    await until(async () => (await stack.sql('select from pg_locks where not granted')).length);
    await stack.read('/records/1');
    expect(answer.complete).toBe(false);
    await unlock();
    expect(String(await rest)).toBe('data: 2\n\n');

    const again = await retry(path);
    expect([again.text, again.outcomeId]).toEqual([
      'data: 1\n\ndata: 2\n\n',
      outcomeOf(answer).outcomeId,
    ]);
  });

  test.each([
    ['breaks off', (response) => response.destroy()],
    ['never ends', () => {}],
  ])('a stream that %s cuts the caller off, and its outcome is unknown', async (name, end) => {
    const path = `/${type}/${name.replace(' ', '-')}`;
    const arrived = latch();
    impatient.on(path, (response) => {
      response.writeHead(200, EVENTS).write('data: 1\n\n');
      arrived.open(response);
    });
    const answer = await open(path, 'impatient');
    end(await arrived.opened);
    await expect(buffer(answer)).rejects.toThrow('aborted');
    const again = await retry(path, 'impatient');
    expectProblem(again, 409, 'outcome-unknown');
    expect(again).toMatchObject(outcomeOf(answer));
    expect(impatient.writes(path)).toHaveLength(1);
  });

  test('the largest body passes, and an answer too large to store is given once', async () => {
    const path = `/${type}/large`;
    const body = Buffer.alloc(16 * MiB, type);
    upstream.on(path, (response, seen) => response.end(Buffer.concat([seen.body, seen.body])));
    const write = () =>
      stack.write(path, body, { key: path, headers: { 'content-type': 'image/png' } });
    const first = await write();
    expect([first.status, first.bytes.equals(Buffer.concat([body, body]))]).toEqual([200, true]);
    const again = await write();
    expectProblem(again, 409, 'outcome-expired');
    expect([again.headers.link, upstream.writes(path).length]).toEqual([first.headers.link, 1]);

    const { digests } = (await stack.asgard(`/v1/audit/${first.requestId}/payload`)).json;
    expect(await stack.receiptOf(first)).toMatchObject({
      status: 'committed',
      responseDigest: `sha256:${createHash('sha256').update(digests.salt).update(first.bytes).digest('hex')}`,
    });
  });

  test('retries of a large stored answer all get it, and hold up nobody else', async () => {
    const path = `/${type}/replayed`;
    const body = Buffer.alloc(MiB, type);
    upstream.on(path, (response) => response.end(body));
    await retry(path);
    const answers = await times(41, (at) =>
      at < 40 ? retry(path) : stack.write('/records/1', {}),
    );
    expect(answers.map(({ status, bytes }) => status === 200 && bytes.equals(body))).toEqual([
      ...Array(40).fill(true),
      false,
    ]);
    expect(answers.at(-1).status).toBe(200);
  });

  test('a streamed 429 leaves the key free', async () => {
    const path = `/${type}/busy`;
    upstream.on(path, (response) => {
      response.writeHead(upstream.writes(path).length === 1 ? 429 : 200, EVENTS).write('a');
      response.end('b');
    });
    expect(await retry(path)).toMatchObject({ status: 429, text: 'ab', outcomeId: undefined });
    expect(await retry(path)).toMatchObject({ status: 200, text: 'ab' });
  });
});

test.each([
  ['gate', 'is cut off at 64 MiB', 'app.example', 'committed'],
  ['envoy', 'holds the upstream back', 'impatient', 'unknown'],
])('by %s, a caller that does not read %s', async (type, _what, host, status) => {
  const path = `/${type}/endless`;
  const chunk = Buffer.alloc(MiB);
  const closed = latch();
  (host === 'impatient' ? impatient : upstream).on(path, (response) => {
    let sent = 0;
    const more = () => response.write(chunk, (error) => error || (sent++, more()));
    response.on('close', () => closed.open(sent));
    more();
  });
  const answer = await open(path, host);
  expect(await closed.opened).toBeLessThan(80);
  await expect(buffer(answer)).rejects.toThrow('aborted');
  expect(await stack.receiptOf(await retry(path, host))).toMatchObject({
    status,
    responseDigest: null,
  });
});

test("a read that fails upstream is a problem under the record's request id", async () => {
  impatient.on('/gate/silent', () => {}, 'GET');
  const failed = await stack.read('/gate/1', { headers: { host: 'closed' } });
  const late = await stack.read('/gate/silent', { headers: { host: 'impatient' } });
  expectProblem(failed, 502, 'read-failed');
  expectProblem(late, 504, 'read-timeout');
  expect([...(await stack.recordsOf(failed)), ...(await stack.recordsOf(late))]).toHaveLength(2);
});

test('a silent sandbox target is left alone until it answers again, but a refusing one is not', async () => {
  const write = () => stack.write('/shadowed/1', {}, { method: 'PATCH' });
  upstream.on('/shadowed/1', (response) => response.writeHead(500).end(), 'GET');
  for (let count = 0; count < 6; count++) expectProblem(await write(), 500, 'rehearsal-failed');

  upstream.on('/shadowed/1', (response) => response.destroy(), 'GET');
  await until(async () => (await write()).status === 503);
  const seen = upstream.seen.length;
  const refused = await write();
  expectProblem(refused, 503, 'sandbox-unavailable', { gate: 'sandbox' });
  expect([refused.headers['retry-after'], upstream.seen.length]).toEqual(['2', seen]);
  expect((await stack.write('/gate/other', {})).status).toBe(200);

  upstream.on('/shadowed/1', undefined, 'GET');
  await until(async () => (await write()).status === 200);
});

test('JSON with more arrays than 1 MiB could hold is refused', async () => {
  expectProblem(
    await stack.write('/records/1', `[${'[],'.repeat(2 ** 19)}0]`),
    400,
    'body-invalid',
  );
});
