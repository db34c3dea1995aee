import { beforeAll, expect, test } from '@jest/globals';
import { allow, principal, UPSTREAM_TOKEN } from '../support/config.ts';
import { expectProblem } from '../support/http.ts';
import { startStack } from '../support/stack.ts';
import { startUpstream } from '../support/upstream.ts';

let stack, upstream, staging;
beforeAll(async () => {
  staging = await startUpstream();
  const resource = (type, sandbox, more) => ({
    type,
    path: [`/${type}/{id}`, `/${type}`],
    sandbox: { mode: 'dry-run', ...sandbox },
    ...more,
  });
  const byQuery = { query: { dryRun: 'All' } };
  const resources = [
    resource(
      'apps',
      {
        ...byQuery,
        mayChange: ['/replicas', '/id'],
        ignore: ['/seenAt'],
        readWith: ['version'],
        invariants: [{ name: 'running', expr: 'after == null || after.replicas > 0' }],
      },
      { query: ['manager', 'dryRun', 'fields', 'version'] },
    ),
    resource('jobs', { headers: { 'X-Dry-Run': true } }),
    resource('plans', { upstream: staging.url }),
    resource('guarded', byQuery, { path: ['/guarded/{id}', '/guarded/{id}/capture'] }),
  ];
  const approval = { approvers: ['finance'] };
  stack = await startStack({
    replicas: 2,
    resources,
    rules: [
      ...resources.map(({ type }) => allow(type)),
      {
        name: 'huginn-asks',
        effect: 'allow',
        principals: ['huginn'],
        resources: ['guarded'],
        approval,
      },
    ],
    more: [principal('muninn', [])],
  });
  ({ upstream } = stack);
});

const patch = (path, body, options) => stack.write(path, body, { method: 'PATCH', ...options });
const sentTo = (path) => upstream.writes().filter(({ url }) => url.split('?')[0] === path);
const json = (response, status, value) => response.writeHead(status).end(JSON.stringify(value));

/** An upstream that merges a write, adds a default, and stores the result unless it is a dry run. */
function serve(path, state) {
  upstream.states.set(path, state);
  const merged = ({ body }) => ({ ...upstream.states.get(path), ...JSON.parse(body) });
  upstream.on(`${path}?dryRun=All`, (response, request) => {
    json(response, 200, { ...merged(request), seenAt: 'later' });
  });
  upstream.on(path, (response, request) => {
    upstream.states.set(path, request.body.length > 0 ? merged(request) : null);
    json(response, 200, upstream.states.get(path));
  });
}

test('the dry run has the same bytes, the marker, the credential and a key of its own', async () => {
  serve('/apps/1', { replicas: 1 });
  const answer = await patch('/apps/1', '{ "replicas": 3 }');
  expect(answer.json).toEqual({ replicas: 3 });
  const [rehearsed, real] = sentTo('/apps/1');
  expect([rehearsed.url, real.url, String(rehearsed.body)]).toEqual([
    '/apps/1?dryRun=All',
    '/apps/1',
    '{ "replicas": 3 }',
  ]);
  expect(rehearsed.headers.authorization).toBe(`Bearer ${UPSTREAM_TOKEN}`);
  expect(rehearsed.headers['idempotency-key']).not.toBe(real.headers['idempotency-key']);
  const records = await stack.recordsOf(answer);
  expect(records.map(({ reason }) => reason)).toEqual(['rehearsal', null, null]);
  expect(records[1].trace).toContainEqual({
    gate: 'sandbox',
    decision: 'allow',
    reason: 'dry-run',
  });
});

test('a header or another upstream can mark a dry run', async () => {
  expect((await patch('/jobs/1', {})).status).toBe(200);
  expect(sentTo('/jobs/1').map(({ headers }) => headers['x-dry-run'])).toEqual(['true', undefined]);
  expect((await patch('/plans/1', {})).status).toBe(200);
  expect([staging.writes().length, sentTo('/plans/1').length]).toEqual([1, 1]);
});

test.each([
  ['invariant-broken', { replicas: 0 }],
  ['change-not-allowed', { owner: 'me' }],
])("the upstream's own result is judged: %s", async (reason, body) => {
  serve('/apps/judged', { replicas: 1, owner: 'secret-owner' });
  const answer = await patch('/apps/judged', body);
  expectProblem(answer, 500, reason, { gate: 'sandbox' });
  expect(answer.text).not.toContain('secret-owner');
  expect(upstream.writes('/apps/judged')).toEqual([]);
});

test.each([
  [422, 'rehearsal-rejected'],
  [503, 'rehearsal-failed'],
  [204, 'rehearsal-failed'],
])('a dry run that is answered %i gives %s, and leaves the key free', async (status, reason) => {
  const path = `/apps/${status}`;
  upstream.on(`${path}?dryRun=All`, (response) =>
    json(response, status, { error: 'secret-owner' }),
  );
  const answer = await patch(path, { replicas: 2 }, { key: path });
  expectProblem(answer, 500, reason);
  expect([answer.text.includes('secret-owner'), upstream.writes(path)]).toEqual([false, []]);
  serve(path, { replicas: 1 });
  expect((await patch(path, { replicas: 2 }, { key: path })).status).toBe(200);
});

test('a POST that creates has nothing before it, and a DELETE is never sent as a dry run', async () => {
  upstream.states.set('/apps/new', null);
  upstream.on('/apps?dryRun=All&manager=a', (response) =>
    json(response, 201, { id: 'new', replicas: 1 }),
  );
  expect((await stack.write('/apps?manager=a', { replicas: 1 })).status).toBe(200);
  serve('/apps/gone', { replicas: 1 });
  expect((await stack.write('/apps/gone', undefined, { method: 'DELETE' })).status).toBe(200);
  expect(sentTo('/apps/gone').map(({ url }) => url)).toEqual(['/apps/gone']);
});

test.each([
  ['in the query', () => patch('/apps/1?dryRun=None', { replicas: 2 })],
  ['in a header', () => patch('/jobs/1', {}, { headers: { 'x-dry-run': 'false' } })],
  ['in a JSON body', () => patch('/apps/1', { replicas: 2, dryrun: false })],
  [
    'in a form',
    () =>
      patch('/apps/1', 'replicas=2&dry%52un=0', {
        headers: { 'content-type': 'application/x-www-form-urlencoded' },
      }),
  ],
  ["in a DELETE's body", () => stack.write('/apps/1', { dryRun: ['All'] }, { method: 'DELETE' })],
])("a caller's own marker %s is refused", async (_name, request) => {
  const seenBefore = upstream.seen.length;
  expectProblem(await request(), 400, 'marker-refused');
  expect(upstream.seen).toHaveLength(seenBefore);
});

test.each([
  ['merge-patch', { replicas: 2 }],
  ['json-patch', [{ op: 'replace', path: '/replicas', value: 2 }]],
])(
  "someone else's change during the dry run of a %s refuses it, and closes nothing",
  async (type, body) => {
    const path = `/apps/${type}`;
    upstream.states.set(path, { replicas: 1 });
    upstream.on(`${path}?dryRun=All`, (response) => {
      upstream.states.set(path, { replicas: 1, status: 'ready' });
      json(response, 200, { replicas: 2, status: 'ready' });
    });
    const write = () =>
      patch(path, body, { headers: { 'content-type': `application/${type}+json` } });
    expectProblem(await write(), 500, 'rehearsal-disturbed');
    expect((await write()).status).toBe(200);
  },
);

test('a POST that finds its thing already there closes nothing', async () => {
  upstream.states.set('/apps/web', { id: 'web', replicas: 1 });
  upstream.on('/apps?dryRun=All', (response) => json(response, 200, { id: 'web', replicas: 1 }));
  expect((await stack.write('/apps', { id: 'web' })).status).toBe(200);
});

test('no field gets past mayChange for being left out of an answer', async () => {
  upstream.states.set('/apps/hides?version=2', { replicas: 1, owner: 'a' });
  upstream.states.set('/apps/hides?fields=replicas&version=2', { replicas: 1 });
  upstream.on('/apps/hides?dryRun=All&fields=replicas&version=2', (response) =>
    json(response, 200, { replicas: 1 }),
  );
  upstream.on('/apps/hides?dryRun=All&version=2', (response) =>
    json(response, 200, { replicas: 1, owner: 'a' }),
  );
  const hidden = await stack.write('/apps/hides?fields=replicas&version=2', { owner: 'me' });
  expectProblem(hidden, 500, 'change-not-allowed');
  expectProblem(
    await patch('/apps/hides?version=2', { password: 'mine' }),
    500,
    'change-not-allowed',
  );
  expect((await patch('/apps/hides?version=2', { owner: 'a' })).status).toBe(200);
});

test('an approved action runs only with the result that its approver saw', async () => {
  let charged = 10;
  upstream.on('/guarded/7/capture?dryRun=All', (response) => json(response, 200, { charged }));
  const ask = () => stack.ask('/guarded/7/capture', {});
  await stack.decide((await ask()).json.approvalId, 'approve');
  charged = 9000;
  expectProblem(await ask(), 409, 'precondition-failed');
  await stack.decide((await ask()).json.approvalId, 'approve');
  expect([(await ask()).status, upstream.writes('/guarded/7/capture').length]).toEqual([200, 1]);
});

test('the approver sees the dry run, and the state that it ran on must last', async () => {
  serve('/guarded/1', { replicas: 1 });
  const ask = () => stack.ask('/guarded/1', { replicas: 0 }, { method: 'PATCH' });
  const { preview } = (await stack.decide((await ask()).json.approvalId, 'approve')).json;
  expect(preview).toEqual({
    before: { replicas: 1 },
    after: { replicas: 0, seenAt: 'later' },
    changed: ['/replicas', '/seenAt'],
  });
  upstream.states.set('/guarded/1', { replicas: 7 });
  expectProblem(await ask(), 409, 'precondition-failed');
  expect(upstream.writes('/guarded/1')).toEqual([]);
  await stack.decide((await ask()).json.approvalId, 'approve');
  expect((await ask()).json).toEqual({ replicas: 0 });
});

test('a real write beside a preview of the same change is not taken for its effect', async () => {
  serve('/guarded/2', { replicas: 0 });
  for (let replicas = 1; replicas <= 10; replicas++) {
    const answers = await Promise.all([
      stack.ask('/guarded/2', { replicas }, { method: 'PATCH' }),
      patch('/guarded/2', { replicas }, { as: 'muninn' }),
    ]);
    expect(answers.map(({ status }) => status)).toEqual([408, 200]);
  }
});
