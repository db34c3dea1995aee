// Each of these is refused at G0, with the upstream untouched.
import { gzipSync } from 'node:zlib';
import { beforeAll, expect, test } from '@jest/globals';
import { allow, keyOf } from '../support/config.ts';
import { expectProblem, sendHttp2, sendRaw } from '../support/http.ts';
import { startStack } from '../support/stack.ts';

const LIMIT = 4096;
const BEARER = `Bearer ${keyOf('huginn')}`;

let stack, upstream;
beforeAll(async () => {
  stack = await startStack({
    gate: {
      timeouts: { ingress: '2s' },
      ingress: { maxBodyBytes: LIMIT, allowlist: ['127.0.0.1/32'] },
    },
    rules: [allow('refund', { when: 'request.body.amount < 50' })],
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
  ['a stranger with a bad path', 401, 'credential-missing', () => stack.read('//x', { as: null })],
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
    'a method override in another JSON type',
    400,
    'override-refused',
    () => write({ 'content-type': 'text/json' }, '{"_method":"DELETE"}'),
  ],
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
