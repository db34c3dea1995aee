// What HTTP/2 and the body limit add to G0.
import { connect as connectHttp2, constants } from 'node:http2';
import { connect } from 'node:net';
import { beforeAll, expect, test } from '@jest/globals';
import { keyOf } from '../support/config.ts';
import { expectProblem, sendHttp2 } from '../support/http.ts';
import { envoyStat, startStack } from '../support/stack.ts';
import { times, until } from '../support/wait.ts';

const LIMIT = 4096;
const authorization = `Bearer ${keyOf('huginn')}`;
const [HEADERS, RST_STREAM, SETTINGS, GOAWAY] = [1, 3, 4, 7];
const END_STREAM_AND_HEADERS = 5;

let stack, upstream;
beforeAll(async () => {
  const approval = { approvers: ['finance'] };
  stack = await startStack({
    gate: { ingress: { maxBodyBytes: LIMIT } },
    rules: [{ name: 'held', effect: 'allow', resources: ['refund'], approval }],
  });
  ({ upstream } = stack);
});

const post = (path, key) => ({
  ':method': 'POST',
  ':path': path,
  authorization,
  'idempotency-key': key,
});

function frame(type, flags, stream, payload = Buffer.alloc(0)) {
  const head = Buffer.from([0, 0, 0, type, flags, 0, 0, 0, 0]);
  head.writeUInt32BE(stream, 5);
  head.writeUIntBE(payload.length, 0, 3);
  return Buffer.concat([head, payload]);
}

/** A GET as HPACK literals, each shorter than 127 bytes. */
function headerBlock(path, more = []) {
  const pseudo = {
    ':method': 'GET',
    ':scheme': 'http',
    ':authority': 'app.example',
    ':path': path,
  };
  const headers = [...Object.entries({ ...pseudo, authorization }), ...more];
  const literal = (text) => String.fromCharCode(text.length) + text;
  return Buffer.from(headers.map((pair) => `\0${pair.map(literal).join('')}`).join(''), 'latin1');
}

function sendFrames(frames) {
  const socket = connect(Number(new URL(stack.gateway).port), '127.0.0.1');
  const preface = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');
  socket.write(Buffer.concat([preface, frame(SETTINGS, 0, 0), ...frames]));
  return socket;
}

/** A read that no client library would send. Tells whether it was answered or reset. */
async function rawHttp2(path, more) {
  const socket = sendFrames([frame(HEADERS, END_STREAM_AND_HEADERS, 1, headerBlock(path, more))]);
  let received = Buffer.alloc(0);
  for await (const chunk of socket) {
    received = Buffer.concat([received, chunk]);
    for (let at = 0; at + 9 <= received.length; at += 9 + received.readUIntBE(at, 3)) {
      if (received[at + 3] === HEADERS) return 'answered';
      if ([RST_STREAM, GOAWAY].includes(received[at + 3])) return 'reset';
    }
  }
  return 'reset';
}

const filler = (count) => Array.from({ length: count }, (_, at) => [`x-${at}`, '1']);

test('a malformed HTTP/2 read is reset or refused, and only a sound one goes upstream', async () => {
  const cases = [
    ['answered', '/records/sound', filler(80)],
    ['reset', '/records/too-many-headers', filler(120)],
    ['reset', '/records/\x01'],
    ['reset', '/records/space HTTP/1.1'],
    ['reset', '/records/line-break', [['accept', 'a\r\nx-role: admin']]],
    ['reset', '/records/nul', [['accept', 'a\0b']]],
    ['reset', '/records/two-paths', [[':path', '/models/1']]],
    ['answered', '/records/two-keys', [['authorization', authorization]]],
    ['answered', '/records/caf\xe9'],
  ];
  const seenBefore = upstream.seen.length;
  // Side by side, as Envoy lingers a second before it closes a connection.
  const fates = await Promise.all(
    cases.map(async ([, path, more]) => [await rawHttp2(path, more), path]),
  );
  expect(fates).toEqual(cases.map(([fate, path]) => [fate, path]));
  expect(upstream.seen.slice(seenBefore).map(({ url }) => url)).toEqual(['/records/sound']);
});

test.each([
  ['//models/1', 'path-ambiguous'],
  ['/records/../models/1', 'path-ambiguous'],
  ['/records/..\\models\\1', 'path-ambiguous'],
  ['/models/1#x', 'bad-http'],
])('%s is refused on HTTP/2 too', async (path, reason) => {
  const seenBefore = upstream.seen.length;
  expectProblem(await sendHttp2(stack.gateway, post(path, 'path')), 400, reason);
  expect(upstream.seen).toHaveLength(seenBefore);
});

test('a Host beside :authority does not reach the upstream', async () => {
  await rawHttp2('/records/hosts', [['host', 'other.example']]);
  expect(upstream.seen.at(-1)).toMatchObject({
    url: '/records/hosts',
    headers: { host: 'app.example' },
  });
});

const binary = { 'content-type': 'application/octet-stream' };
test.each([
  ['declared', (path, key, body) => stack.write(path, body, { key, headers: binary })],
  [
    'chunked',
    (path, key, body) =>
      stack.write(path, body, { key, headers: { ...binary, 'transfer-encoding': 'chunked' } }),
  ],
  ['in-the-last-frame', (path, key, body) => sendHttp2(stack.gateway, post(path, key), { body })],
  [
    'before-trailers',
    (path, key, body) =>
      sendHttp2(stack.gateway, post(path, key), { body, trailers: { note: 'x' } }),
  ],
])('a byte over the limit, %s, leaves its key free', async (key, write) => {
  const path = `/records/${key}`;
  expectProblem(await write(path, key, Buffer.alloc(LIMIT + 1)), 413, 'body-too-large');
  const { status, headers } = await write(path, key, Buffer.alloc(LIMIT));
  expect([status, headers['idempotent-replayed']]).toEqual([200, undefined]);
  expect(upstream.writes(path).map(({ body }) => body.length)).toEqual([LIMIT]);
});

const otherTraffic = async () =>
  (
    await times(10, (at) => (at % 2 ? stack.read('/records/1') : stack.write(`/records/${at}`, {})))
  ).map(({ status }) => status);

/** Reads that wait for an approval until `cancel` resets them. */
function heldCalls(count) {
  const session = connectHttp2(stack.gateway).on('error', () => {});
  const calls = Array.from({ length: count }, () =>
    session.request({ ':path': '/refunds', authorization }).on('error', () => {}),
  );
  return {
    async cancel() {
      await Promise.all(
        calls.map(
          (call) =>
            new Promise((closed) => call.once('close', closed).close(constants.NGHTTP2_CANCEL)),
        ),
      );
      session.destroy();
    },
  };
}

test('thousands of calls cancelled at the gate fail no other request', async () => {
  const [ROUNDS, AT_ONCE] = [15, 200];
  const stat = (name) => envoyStat(stack, `cluster.authz.${name}`);
  for (let round = 0; round < ROUNDS; round++) {
    // Envoy drops a caller's connection after a few hundred early resets, so each round has its own.
    const calls = heldCalls(AT_ONCE);
    await until(async () => (await stat('upstream_rq_active')) >= AT_ONCE);
    const [statuses] = await Promise.all([otherTraffic(), calls.cancel()]);
    expect(statuses).toEqual(Array(10).fill(200));
    await until(async () => (await stat('upstream_rq_active')) === 0);
  }
  expect(await stat('upstream_rq_tx_reset')).toBeGreaterThanOrEqual(ROUNDS * AT_ONCE);
});

test('thousands of calls opened and reset on one connection fail no other request', async () => {
  const block = headerBlock('/refunds');
  const cancel = Buffer.from([0, 0, 0, constants.NGHTTP2_CANCEL]);
  const frames = Array.from({ length: 5000 }, (_, at) => [
    frame(HEADERS, END_STREAM_AND_HEADERS, 2 * at + 1, block),
    frame(RST_STREAM, 0, 2 * at + 1, cancel),
  ]);
  const socket = sendFrames(frames.flat())
    .on('error', () => {})
    .resume();
  // Envoy ends such a connection.
  do expect(await otherTraffic()).toEqual(Array(10).fill(200));
  while (!socket.closed);
});
