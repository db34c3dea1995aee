import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { allow, document, keyOf, principal, UPSTREAM_TOKEN } from '../support/config.ts';
import { expectProblem, send, sendHttp2, sendRaw } from '../support/http.ts';
import { startStack } from '../support/stack.ts';
import { times, until } from '../support/wait.ts';

const LIMIT = 4096;
const BEARER = `Bearer ${keyOf('huginn')}`;

let stack, upstream;
beforeAll(async () => {
  stack = await startStack({
    gate: {
      timeouts: { ingress: '2s' },
      ingress: { maxBodyBytes: LIMIT, allowlist: ['127.0.0.1/32'] },
    },
    realm: { forwardHeaders: ['X-Api-Version'] },
    rules: [allow('refund', { when: 'request.body.amount < 50' })],
    more: [
      document('Tenant', 'slow', {
        rateLimit: { unit: 'principal', tokens: 3, refillPerSecond: 0.01 },
      }),
      principal('first', [], { tenant: 'slow' }),
      principal('second', [], { tenant: 'slow' }),
    ],
  });
  ({ upstream } = stack);
});

const raw = (line, ...headers) =>
  sendRaw(
    stack.gateway,
    [line, 'host: app.example', `authorization: ${BEARER}`, ...headers, '', ''].join('\r\n'),
  );
const write = (headers, body = '{}') => stack.write('/records/1', body, { headers });
const refund = (body, headers) => stack.write('/refunds', body, { headers });

describe('refused, with the upstream untouched', () => {
  const ambiguousPaths = [
    '//models/1',
    '/records/../models/1',
    '/records/%2e%2e/models/1',
    '/records/..%2Fmodels%2F1',
    '/records/.',
    '/records/1;x=y',
    '/records/..\\models\\1',
    '/records/%5c',
    '/records/%252e%252e',
    '/records/%0A',
    '/records/%zz',
    '/records/%c0%af',
    '/Records/1',
    '/%72ecords/1',
  ];
  test.each([
    ['no key', 401, 'credential-missing', () => stack.read('/records/1', { as: null })],
    ['an unknown key', 401, 'credential-invalid', () => stack.read('/records/1', { as: 'nobody' })],
    [
      "Asgard's admin token",
      401,
      'credential-invalid',
      () => stack.read('/records/1', { as: 'admin' }),
    ],
    [
      'a stranger with a bad path',
      401,
      'credential-missing',
      () => stack.read('//x', { as: null }),
    ],
    [
      'an address off the allowlist',
      403,
      'address-not-allowed',
      () =>
        stack.read('/records/1', {
          localAddress: '127.0.0.2',
          headers: { 'x-forwarded-for': '127.0.0.1' },
        }),
    ],
    ...ambiguousPaths.map((path) => [path, 400, 'path-ambiguous', () => stack.read(path)]),
    ['a fragment', 400, 'bad-http', () => raw('GET /records/1#x HTTP/1.1')],
    ['a raw control character', 400, 'bad-http', () => raw('GET /records/\x01 HTTP/1.1')],
    ['HTTP/1.0', 426, 'bad-http', () => raw('GET /records/1 HTTP/1.0')],
    [
      'too many headers',
      431,
      'bad-http',
      () => raw('GET /records/1 HTTP/1.1', ...Array.from({ length: 101 }, (_, at) => `x-${at}: 1`)),
    ],
    [
      'two Authorization headers',
      400,
      'header-repeated',
      () => raw('GET /records/1 HTTP/1.1', `authorization: ${BEARER}`),
    ],
    [
      'two Host headers',
      400,
      'header-repeated',
      () => raw('GET /records/1 HTTP/1.1', 'host: 127.0.0.1'),
    ],
    [
      'two Content-Type headers',
      400,
      'header-repeated',
      () => write({ 'content-type': ['application/json', 'text/plain'] }),
    ],
    [
      'two Idempotency-Key headers',
      400,
      'key-invalid',
      () => write({ 'idempotency-key': ['a', 'b'] }),
    ],
    [
      'a key of 256 characters',
      400,
      'key-invalid',
      () => write({ 'idempotency-key': 'k'.repeat(256) }),
    ],
    [
      'a method override',
      400,
      'override-refused',
      () => write({ 'x-http-method-override': 'DELETE' }),
    ],
    [
      'a method override in the query',
      400,
      'override-refused',
      () => stack.read('/records/1?_method=DELETE'),
    ],
    ['a method override in JSON', 400, 'override-refused', () => write({}, '{"_method":"DELETE"}')],
    [
      'a method override in a form',
      400,
      'override-refused',
      () => write({ 'content-type': 'application/x-www-form-urlencoded' }, 'a=1&%5Fmethod=DELETE'),
    ],
    [
      'a method override in a body without a type',
      400,
      'override-refused',
      () => write({ 'content-type': undefined }, '_method=DELETE'),
    ],
    [
      'a method override in a multipart form',
      400,
      'override-refused',
      () =>
        write(
          { 'content-type': 'multipart/form-data; boundary=b' },
          '--b\r\nContent-Disposition: form-data; name="_method"\r\n\r\nDELETE\r\n--b--',
        ),
    ],
    [
      'a lower-case method',
      400,
      'method-unsupported',
      () =>
        sendHttp2(stack.gateway, {
          ':method': 'get',
          ':path': '/records/1',
          authorization: BEARER,
        }),
    ],
    ['TRACE', 400, 'method-unsupported', () => raw('TRACE /records/1 HTTP/1.1')],
    ['CONNECT', 403, 'bad-http', () => raw('CONNECT app.example:80 HTTP/1.1')],
    [
      'an upgrade',
      403,
      'bad-http',
      () => raw('GET /records/1 HTTP/1.1', 'connection: upgrade', 'upgrade: websocket'),
    ],
    ['a GET with a body', 400, 'body-unexpected', () => stack.read('/records/1', { body: '{}' })],
    [
      'an undeclared query name',
      400,
      'query-undeclared',
      () => stack.write('/records/1?admin=1', {}),
    ],
    [
      'a query name twice',
      400,
      'query-ambiguous',
      () => stack.write('/records/1?notify=a&notify=b', {}),
    ],
    ['a JSON key twice', 400, 'body-invalid', () => refund('{"amount":99,"amount":1}')],
    [
      'a JSON key twice, by escapes',
      400,
      'body-invalid',
      () => refund('{"amount":99,"\\u0061mount":1}'),
    ],
    ['keys that differ in case', 400, 'body-ambiguous', () => refund('{"amount":1,"Amount":99}')],
    [
      'invalid UTF-8',
      400,
      'body-invalid',
      () => refund(Buffer.from('{"amount":1,"x":"\xff"}', 'latin1')),
    ],
    ['a trailing value', 400, 'body-invalid', () => refund('{"amount":1}{"amount":99}')],
    [
      'another charset',
      400,
      'body-invalid',
      () => refund('{"amount":1}', { 'content-type': 'application/json; charset=utf-16' }),
    ],
    [
      'a compressed body that a rule reads',
      400,
      'body-ambiguous',
      () => refund(gzipSync('{"amount":1}'), { 'content-encoding': 'gzip' }),
    ],
    ['65 levels of nesting', 400, 'body-invalid', () => write({}, '['.repeat(65) + ']'.repeat(65))],
    [
      'a declared length over the limit, before the body',
      413,
      'body-too-large',
      () => raw('POST /records/1 HTTP/1.1', `content-length: ${LIMIT + 1}`),
    ],
    [
      'a chunked body over the limit',
      413,
      'body-too-large',
      () => write({ 'transfer-encoding': 'chunked' }, `"${'x'.repeat(LIMIT - 1)}"`),
    ],
    [
      'a body that never arrives',
      503,
      'ingress-timeout',
      () => raw('POST /records/1 HTTP/1.1', 'content-length: 2'),
    ],
  ])('%s: %i %s', async (_name, status, reason, request) => {
    const seenBefore = upstream.seen.length;
    expectProblem(await request(), status, reason, { gate: 'ingress' });
    expect(upstream.seen).toHaveLength(seenBefore);
  });

  test('gRPC, which Envoy answers with a gRPC status', async () => {
    const seenBefore = upstream.seen.length;
    const answer = await write({ 'content-type': 'application/grpc' });
    expect([answer.status, answer.headers['grpc-status']]).toEqual([200, '13']);
    expect(upstream.seen).toHaveLength(seenBefore);
  });
});

test.each([
  ['a host in capitals', () => write({ host: 'APP.Example' })],
  ['a host with a port', () => write({ host: 'app.example:8080' })],
  ['a host with a final dot', () => write({ host: 'app.example.' })],
  ['Application/JSON', () => refund('{"amount":1}', { 'content-type': 'Application/JSON' })],
  [
    'a UTF-8 charset',
    () => refund('{"amount":1}', { 'content-type': 'application/json; charset=UTF-8' }),
  ],
  ['a +json type', () => refund('{"amount":1}', { 'content-type': 'application/vnd.api+json' })],
  ['"bearer" in lower case', () => write({ authorization: `bearer ${keyOf('huginn')}` })],
  ['the "token" scheme', () => write({ authorization: `token ${keyOf('huginn')}` })],
  ['a "token" header', () => write({ authorization: undefined, token: keyOf('huginn') })],
  [
    'a form with a "payment_method"',
    () => write({ 'content-type': 'application/x-www-form-urlencoded' }, 'payment_method=card'),
  ],
  ['a chunked body', () => refund('{"amount":1}', { 'transfer-encoding': 'chunked' })],
  ['a body of exactly the limit', () => write({}, `"${'x'.repeat(LIMIT - 2)}"`)],
  ['Expect: 100-continue', () => write({ expect: '100-continue' })],
  ['a write without a body', () => stack.write('/records/1', undefined, { method: 'DELETE' })],
  [
    'HTTP/2',
    () =>
      sendHttp2(
        stack.gateway,
        {
          ':method': 'PUT',
          ':path': '/records/1',
          authorization: BEARER,
          'idempotency-key': randomUUID(),
        },
        { body: 'x' },
      ),
  ],
  [
    'TLS',
    () =>
      send(stack.info().mesh, '/records/1', {
        ca: readFileSync(stack.info().ca),
        headers: { authorization: BEARER, host: 'app.example' },
      }),
  ],
  ['an id with an accent and a space', () => stack.read('/records/caf%C3%a9%20noir')],
  ['a Latin-1 byte in another header', () => write({ 'user-agent': 'caf\xe9' })],
  ['%2F in the query', () => stack.write('/records/1?notify=a%2Fb', {})],
])('%s passes like the plain spelling', async (_name, request) => {
  const seenBefore = upstream.seen.length;
  const { status, headers } = await request();
  expect([status, headers['x-norngate-verdict']]).toEqual([200, 'allow']);
  expect(upstream.seen).toHaveLength(seenBefore + 1);
});

test.each([
  ['a read', (headers) => stack.read('/records/headers', { headers }), {}],
  [
    'a write',
    (headers) => stack.write('/records/headers', {}, { headers, key: 'mine' }),
    {
      'content-type': 'application/json',
      'content-length': '2',
      connection: 'keep-alive',
      'idempotency-key': expect.stringMatching(/^[0-9a-f]{64}$/),
    },
  ],
])(
  '%s carries only the allowed headers upstream, and none of ours back',
  async (_name, request, own) => {
    const spoof = (response) =>
      response
        .writeHead(200, { 'x-norngate-verdict': 'forged', 'x-norngate-extra': 'forged' })
        .end();
    upstream.on('/records/headers', spoof).set('GET /records/headers', spoof);
    const passing = {
      host: 'app.example',
      accept: 'text/csv',
      'if-match': '"1"',
      'x-api-version': '7',
    };
    const forged = { 'x-norngate-principal': 'sigrun', 'x-norngate-request-id': 'req_forged' };
    const answer = await request({
      ...passing,
      ...forged,
      cookie: 'a=b',
      'x-forwarded-user': 'root',
      'x-envoy-retry-on': '5xx',
    });
    expect({ ...upstream.seen.at(-1).headers }).toEqual({
      ...passing,
      ...own,
      authorization: `Bearer ${UPSTREAM_TOKEN}`,
      'x-norngate-principal': 'huginn',
      'x-norngate-tenant': 'acme',
      'x-norngate-request-id': answer.requestId,
    });
    expect(answer.requestId).not.toBe('req_forged');
    expect([answer.headers['x-norngate-verdict'], answer.headers['x-norngate-extra']]).toEqual([
      'allow',
      undefined,
    ]);
  },
);

test.each([
  ['JSON', 'application/json', Buffer.from('{ "z": 9007199254740993,\n "a": 1.0 }')],
  [
    'binary',
    'application/octet-stream',
    Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)),
  ],
])("the upstream gets the caller's exact bytes: %s", async (_name, type, body) => {
  await write({ 'content-type': type }, body);
  expect(upstream.seen.at(-1).body.toString('hex')).toBe(body.toString('hex'));
});

test('each principal has its own bucket, and is told how long to wait', async () => {
  const answers = await times(5, () => stack.read('/records/1', { as: 'first' }));
  const limited = answers.filter(({ status }) => status === 429);
  expect(limited).toHaveLength(2);
  expect(Number(limited[0].headers['retry-after'])).toBeGreaterThan(60);
  expect(Number(limited[0].headers['retry-after'])).toBeLessThanOrEqual(100);
  expectProblem(await stack.read('/records/1', { as: 'second' }), 403, 'unknown-realm');
});

test('a changed secret is used, and a broken one refuses', async () => {
  const file = join(dirname(stack.config), 'secrets/token');
  writeFileSync(file, '');
  await until(async () => (await stack.read('/records/1')).status === 503);
  const key = randomUUID();
  expectProblem(await stack.write('/records/secret', {}, { key }), 503, 'secret-unavailable');
  writeFileSync(file, 'rotated\r\n');
  await stack.untilFlowing();
  expect((await stack.write('/records/secret', {}, { key })).status).toBe(200);
  expect(upstream.writes('/records/secret').map(({ headers }) => headers.authorization)).toEqual([
    'Bearer rotated',
  ]);
});
