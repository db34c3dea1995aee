// Each of these is refused at G0, with the upstream untouched.
import { gzipSync } from 'node:zlib';
import { beforeAll, expect, test } from '@jest/globals';
import { allow, keyOf } from '../support/config.ts';
import { expectProblem, sendHttp2, sendRaw } from '../support/http.ts';
import { startStack } from '../support/stack.ts';
import { changedEnvoy } from '../support/stand-ins.ts';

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
  '/record%C5%BF/1',
  '/records/.%2E',
  '/records/..%20',
  '/records/..%3Bx',
  '/records/..%3Fx',
  '/records/%25u002e%25u002e',
  '/records/%00',
  '/records/%7F',
  '/records/%C2%85',
  '/records/%ED%A0%80',
];
const typed = (type) => ({ 'content-type': type });
const form = (body) => () => write(typed('application/x-www-form-urlencoded'), body);
const part = (disposition) => () =>
  write(
    typed('multipart/form-data; boundary=b'),
    `--b\r\nContent-Disposition: ${disposition}\r\n\r\nDELETE\r\n--b--`,
  );
const overrides = [
  ...['x-http-method-override', 'x-http-method', 'x-method-override'].map((name) => [
    name,
    () => write({ [name]: 'DELETE' }),
  ]),
  ['the query', () => stack.read('/records/1?_method=DELETE')],
  ['JSON', () => write({}, '{"_method":"DELETE"}')],
  ['JSON, in capitals', () => write({}, '{"_METHOD":"DELETE"}')],
  ['another JSON type', () => write(typed('text/json'), '{"_method":"DELETE"}')],
  ['another JSON type, by escapes', () => write(typed('text/json'), '{"\\u005Fmethod":"DELETE"}')],
  [
    'a type that only mentions JSON',
    () => write(typed('text/plain; a="/json"'), '{"_method":"PUT"}'),
  ],
  ['a form', form('a=1&%5Fmethod=DELETE')],
  ['a form, in capitals', form('_METHOD=DELETE')],
  ['a form, as a list', form('_method[]=DELETE')],
  ['a form, before a NUL', form('_method%00x=DELETE')],
  ['a body without a type', () => write(typed(undefined), '_method=DELETE')],
  ['a multipart form', part('form-data; name="_method"')],
  ['a multipart form, on a folded line', part('form-data;\r\n name="_method"')],
];
const invalidBodies = [
  ['a JSON key twice', '{"amount":99,"amount":1}'],
  ['a JSON key twice, by escapes', '{"amount":99,"\\u0061mount":1}'],
  ['a JSON key twice, further down', '{"amount":1,"a":[{"b":1,"b":2}]}'],
  ['invalid UTF-8', Buffer.from('{"amount":1,"x":"\xff"}', 'latin1')],
  ['overlong UTF-8', Buffer.from('{"amount":1,"\xc1\xa1mount":99}', 'latin1')],
  ['a trailing value', '{"amount":1}{"amount":99}'],
  ['a value after a NUL', '{"amount":1}\0{"amount":99}'],
  ['another charset', '{"amount":1}', typed('application/json; charset=utf-16')],
  ['a second charset', '{"amount":1}', typed('application/json; charset=utf-8; CHARSET="utf-7"')],
  ['65 levels of nesting', '['.repeat(65) + ']'.repeat(65)],
];
const ambiguousBodies = [
  ['keys that differ in case', '{"amount":1,"Amount":99}'],
  ['keys that differ by a capital sharp s', '{"amount":1,"maß":1,"MAẞ":99}'],
  ['keys that differ after a NUL', '{"amount\\u0000":99,"amount":1}'],
  ['a compressed body that a rule reads', gzipSync('{"amount":1}'), { 'content-encoding': 'gzip' }],
  ['a list of encodings', gzipSync('{"amount":1}'), { 'content-encoding': ['identity', 'gzip'] }],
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
    '101 headers',
    413,
    'headers-too-large',
    () => raw('GET /records/1 HTTP/1.1', ...Array(99).fill('x-note: a')),
  ],
  [
    '61 KiB of headers',
    413,
    'headers-too-large',
    () => raw('GET /records/1 HTTP/1.1', `accept: ${'a'.repeat(61 * 1024)}`),
  ],
  [
    'far too many headers',
    431,
    'bad-http',
    () => raw('GET /records/1 HTTP/1.1', ...Array.from({ length: 120 }, (_, at) => `x-${at}: 1`)),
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
    'two Idempotency-Key headers that join to a quoted one',
    400,
    'key-invalid',
    () => write({ 'idempotency-key': ['"a', 'b"'] }),
  ],
  [
    'a length beside chunks',
    400,
    'bad-http',
    () => raw('POST /records/1 HTTP/1.1', 'content-length: 0', 'transfer-encoding: chunked'),
  ],
  [
    'two lengths',
    400,
    'bad-http',
    () => raw('POST /records/1 HTTP/1.1', 'content-length: 0', 'content-length: 2'),
  ],
  [
    'a GET with a chunked body',
    400,
    'body-unexpected',
    () => stack.read('/records/1', { body: '{}', headers: { 'transfer-encoding': 'chunked' } }),
  ],
  [
    'a key of 256 characters',
    400,
    'key-invalid',
    () => write({ 'idempotency-key': 'k'.repeat(256) }),
  ],
  ...overrides.map(([where, request]) => [
    `a method override in ${where}`,
    400,
    'override-refused',
    request,
  ]),
  ['a lower-case method on HTTP/1.1', 400, 'bad-http', () => raw('get /records/1 HTTP/1.1')],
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
  ...invalidBodies.map(([name, ...args]) => [name, 400, 'body-invalid', () => refund(...args)]),
  ...ambiguousBodies.map(([name, ...args]) => [name, 400, 'body-ambiguous', () => refund(...args)]),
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
    'headers that never end',
    503,
    'ingress-timeout',
    () => sendRaw(stack.gateway, 'POST /records/1 HTTP/1.1\r\n'),
  ],
  [
    'a body that never arrives',
    503,
    'ingress-timeout',
    async () => {
      const impatient = await changedEnvoy(stack, ({ manager }) => {
        for (const { route } of manager.route_config.virtual_hosts[0].routes)
          route.idle_timeout &&= '0.2s';
      });
      return sendRaw(
        impatient.gateway,
        'POST /records/1 HTTP/1.1\r\nhost: app.example\r\ncontent-length: 2\r\n\r\n',
      );
    },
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
