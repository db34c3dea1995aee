import { beforeAll, expect, test } from '@jest/globals';
import { allow, principal } from '../support/config.ts';
import { expectProblem } from '../support/http.ts';
import { startStack } from '../support/stack.ts';
import { times } from '../support/wait.ts';

let stack, upstream;
beforeAll(async () => {
  stack = await startStack({
    replicas: 2,
    gate: { timeouts: { sandbox: '2s' } },
    resources: [
      {
        type: 'order',
        path: '/orders',
        schema: {
          type: 'object',
          required: ['email'],
          properties: {
            email: { format: 'email' },
            tags: { uniqueItems: true },
            link: { format: 'url' },
          },
        },
      },
      {
        type: 'account',
        path: '/accounts/{id}',
        sandbox: {
          mode: 'shadow',
          mayChange: ['/credit', '/cards/*/label'],
          ignore: ['/seenAt'],
          invariants: [
            { name: 'grows-slowly', expr: 'before == null || after.credit <= before.credit + 10' },
          ],
        },
      },
      {
        type: 'tree',
        path: '/trees',
        schema: { anyOf: [0, 1].map(() => ({ type: 'array', items: { $ref: '#' } })) },
      },
      {
        type: 'cube',
        path: '/cubes/{id}',
        sandbox: {
          mode: 'shadow',
          invariants: [
            { name: 'slow', expr: 'after.all(a, after.all(b, after.all(c, a + b == c)))' },
          ],
        },
      },
      { type: 'settings', path: '/settings', sandbox: { mode: 'shadow' } },
      { type: 'note', path: '/notes/{id}', sandbox: { mode: 'shadow', precondition: 'none' } },
    ],
    rules: ['order', 'account', 'note', 'settings', 'tree', 'cube'].map((type) => allow(type)),
    more: [principal('muninn', [])],
  });
  ({ upstream } = stack);
  upstream.states.set('/accounts/1', {
    credit: 100,
    owner: 'secret-owner',
    closedAt: null,
    cards: { a: { label: 'x', pin: 1 } },
  });
  upstream.states.set('/accounts/new', null).set('/accounts/blank', { credit: 1, cards: null });
  upstream.on('/accounts/broken', (response) => response.writeHead(500).end('secret-owner'), 'GET');
  upstream.on('/accounts/html', (response) => response.end('<p>secret-owner'), 'GET');
  upstream.on('/accounts/silent', () => {}, 'GET');
});

const patch = (path, body, options) => stack.write(path, body, { method: 'PATCH', ...options });
const jsonPatch = (path, operations) =>
  patch(path, operations, { headers: { 'content-type': 'application/json-patch+json' } });

test.each([
  ['a body off its schema', 'schema-violation', () => stack.write('/orders', { email: 'nobody' })],
  ['no body under a schema', 'schema-violation', () => stack.write('/orders')],
  [
    'a form under a schema',
    'schema-violation',
    () => stack.write('/orders', 'email=a@b.c', { headers: { 'content-type': 'text/plain' } }),
  ],
  [
    'a method that is not listed',
    'cannot-rehearse',
    () => stack.write('/accounts/1', { credit: 1 }),
  ],
  [
    'a strategic merge patch',
    'cannot-rehearse',
    () =>
      patch(
        '/accounts/1',
        {},
        { headers: { 'content-type': 'application/strategic-merge-patch+json' } },
      ),
  ],
  ...[
    [
      'a JSON Patch outside mayChange',
      'change-not-allowed',
      { op: 'replace', path: '/owner', value: 'me' },
    ],
    [
      'a JSON Patch that moves a field away',
      'change-not-allowed',
      { op: 'move', from: '/owner', path: '/cards/a/label' },
    ],
    [
      'a JSON Patch that hides a step',
      'change-not-allowed',
      { op: 'add', path: '/hidden', value: 1 },
      { op: 'remove', path: '/hidden' },
    ],
    [
      'a JSON Patch against an invariant',
      'invariant-broken',
      { op: 'replace', path: '/credit', value: 999 },
    ],
    [
      'a JSON Patch whose test fails',
      'cannot-rehearse',
      { op: 'test', path: '/owner', value: 'guess' },
    ],
    ['a JSON Patch on a missing field', 'cannot-rehearse', { op: 'remove', path: '/missing' }],
    [
      'a JSON Patch on a field in another case',
      'cannot-rehearse',
      { op: 'add', path: '/Credit', value: 999 },
    ],
  ].map(([name, reason, ...operations]) => [
    name,
    reason,
    () => jsonPatch('/accounts/1', operations),
  ]),
  [
    'a JSON Patch that doubles without end',
    'cannot-rehearse',
    () =>
      jsonPatch(
        '/notes/1',
        Array.from({ length: 60 }, (_, at) => ({ op: 'copy', from: '', path: `/${at}` })),
      ),
  ],
  ['a change to another field', 'change-not-allowed', () => patch('/accounts/1', { owner: 'me' })],
  [
    'a removal of another field',
    'change-not-allowed',
    () => patch('/accounts/1', { cards: { a: null } }),
  ],
  [
    'a change to a field that is ignored',
    'change-not-allowed',
    () => patch('/accounts/1', { seenAt: 1 }),
  ],
  [
    'a removal of a field that the read does not show',
    'change-not-allowed',
    () => patch('/accounts/1', { mfa: null }),
  ],
  ['a field in another case', 'cannot-rehearse', () => patch('/notes/1', { Credit: -5 })],
  [
    'a repeated item',
    'schema-violation',
    () =>
      stack.write('/orders', {
        email: 'a@example.com',
        tags: [
          { a: 1, b: 2 },
          { b: 2, a: 1 },
        ],
      }),
  ],
  [
    'a long text that is no URL',
    'schema-violation',
    () =>
      stack.write('/orders', { email: 'a@example.com', link: `http://${'a:'.repeat(400_000)} ` }),
  ],
  [
    'a PUT that drops fields',
    'change-not-allowed',
    () => stack.write('/accounts/1', { credit: 100 }, { method: 'PUT' }),
  ],
  [
    'a DELETE',
    'change-not-allowed',
    () => stack.write('/accounts/1', undefined, { method: 'DELETE' }),
  ],
  ['a broken invariant', 'invariant-broken', () => patch('/accounts/1', { credit: 111 })],
  [
    'an invariant that cannot be judged',
    'invariant-broken',
    () => patch('/accounts/1', { credit: null }),
  ],
  [
    'a resource that cannot be read',
    'rehearsal-failed',
    () => patch('/accounts/broken', { credit: 1 }),
  ],
  ['a resource that is not JSON', 'rehearsal-failed', () => patch('/accounts/html', { credit: 1 })],
  // Each from another principal, which must wait afterwards.
  [
    'a schema that would run for years',
    'rehearsal-timeout',
    () => stack.write('/trees', `${'['.repeat(60)}0${']'.repeat(60)}`, { as: 'sigrun' }),
  ],
  [
    'an invariant that would run for hours',
    'rehearsal-timeout',
    () => stack.write('/cubes/1', Array(1500).fill(0), { method: 'PUT', as: 'muninn' }),
  ],
  ['a read that never ends', 'rehearsal-timeout', () => patch('/accounts/silent', { credit: 1 })],
])('%s fails the sandbox: %s', async (_name, reason, request) => {
  const writesBefore = upstream.writes().length;
  const answer = await request();
  expectProblem(answer, 500, reason, { gate: 'sandbox' });
  expect(answer.text).not.toContain('secret-owner');
  expect((await stack.recordsOf(answer)).at(-1)).toMatchObject({ gate: 'sandbox', reason });
  expect(upstream.writes()).toHaveLength(writesBefore);
});

test.each([
  ['a body that fits', () => stack.write('/orders', { email: 'a@example.com' })],
  [
    'a change below a wildcard',
    () => patch('/accounts/1', { credit: 110, cards: { a: { label: 'y' } } }),
  ],
  [
    'a PUT that differs in an ignored field',
    () => stack.write('/accounts/2', { credit: 100, seenAt: 1 }, { method: 'PUT' }),
  ],
  [
    'a long list of distinct items',
    () =>
      stack.write('/orders', {
        email: 'a@example.com',
        tags: Array.from({ length: 150_000 }, (_, at) => at),
      }),
  ],
  [
    'many changes below one long key',
    () => patch('/notes/wide', { ['k'.repeat(100_000)]: Array(50_000).fill(0) }),
  ],
  ['a null for a field that is null', () => patch('/accounts/1', { closedAt: null })],
  ['a new resource', () => stack.write('/accounts/new', { credit: 500 }, { method: 'PUT' })],
  [
    'a JSON Patch',
    () =>
      jsonPatch('/accounts/1', [
        { op: 'test', path: '/credit', value: 100 },
        { op: 'replace', path: '/cards/a/label', value: 'y' },
      ]),
  ],
  ['a field below a null', () => patch('/accounts/blank', { cards: { a: { label: 'y' } } })],
])('%s passes', async (_name, request) => {
  expect((await request()).status).toBe(200);
});

test('a failed rehearsal leaves its key free', async () => {
  await patch('/accounts/1', { credit: 111 }, { key: 'again' });
  expect((await patch('/accounts/1', { credit: 101 }, { key: 'again' })).status).toBe(200);
});

test.each([
  ['/accounts/strong', '"v1"', undefined, '"v1"'],
  ['/accounts/weak', 'W/"v1"', undefined, undefined],
  ['/accounts/own', '"v1"', '"mine"', '"mine"'],
  ['/accounts/any', '"v1"', '*', '"v1"'],
  ['/notes/off', '"v1"', undefined, undefined],
])('%s with the ETag %s and the If-Match %s is sent under %s', async (path, etag, own, sent) => {
  upstream.on(path, (response) => response.writeHead(200, { etag }).end('{"credit":1}'), 'GET');
  await patch(path, { credit: 2 }, { headers: { 'if-match': own } });
  expect(upstream.writes(path).map(({ headers }) => headers['if-match'])).toEqual([sent]);
});

test.each(['/accounts/busy', '/settings'])(
  'no other write to %s comes between a rehearsal and its write',
  async (path) => {
    await times(10, (credit) => patch(path, { credit }));
    const methods = upstream.seen.filter(({ url }) => url === path).map(({ method }) => method);
    expect(methods.join(' ')).toBe('GET PATCH '.repeat(10).trim());
  },
);
