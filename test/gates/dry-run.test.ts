import { readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { allow, principal, UPSTREAM_TOKEN } from '../support/config.ts';
import { expectProblem } from '../support/http.ts';
import { startStack } from '../support/stack.ts';
import { startUpstream } from '../support/upstream.ts';
import { times, until } from '../support/wait.ts';

/** Each of these upstreams ignores the marker in its own way, and has a resource type to itself. */
const CARELESS = ['echoes', 'silent', 'fails', 'previewed', 'creates', 'locates'];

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
        invariants: [{ name: 'running', expr: 'after == null || after.replicas > 0' }],
      },
      { query: ['manager', 'dryRun'] },
    ),
    resource('jobs', { headers: { 'X-Dry-Run': true } }),
    resource('plans', { upstream: staging.url }),
    resource('guarded', byQuery),
    ...CARELESS.map((type) => resource(type, byQuery)),
  ];
  const approval = { approvers: ['finance'] };
  stack = await startStack({
    replicas: 2,
    resources,
    rules: [
      ...resources.map(({ type }) => allow(type, type === 'previewed' ? { approval } : {})),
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
const json = (response, status, value, headers) =>
  response.writeHead(status, headers).end(JSON.stringify(value));

/** An upstream that merges a write, adds a default, and stores the result unless it is a dry run. */
function serve(path, state, onDryRun = () => {}) {
  upstream.states.set(path, state);
  const merged = ({ body }) => ({ ...upstream.states.get(path), ...JSON.parse(body) });
  upstream.on(`${path}?dryRun=All`, (response, request) => {
    onDryRun();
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
  ["in a DELETE's body", () => stack.write('/apps/1', { dryRun: ['All'] }, { method: 'DELETE' })],
])("a caller's own marker %s is refused", async (_name, request) => {
  const seenBefore = upstream.seen.length;
  expectProblem(await request(), 400, 'marker-refused');
  expect(upstream.seen).toHaveLength(seenBefore);
});

test("someone else's change during a dry run refuses the write, and closes nothing", async () => {
  serve('/apps/busy', { replicas: 1 }, () =>
    upstream.states.set('/apps/busy', { replicas: 1, status: 'ready' }),
  );
  expectProblem(await patch('/apps/busy', { replicas: 2 }), 500, 'rehearsal-disturbed');
  expect((await patch('/apps/busy', { replicas: 2 })).status).toBe(200);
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

const changes = (path, answer) => (response) => {
  upstream.states.set(path, { credit: 5 });
  answer(response);
};
test.each([
  [
    'echoes',
    '/echoes/1',
    changes('/echoes/1', (response) => json(response, 200, { credit: 5, requestId: 'r' })),
  ],
  ['silent', '/silent/1', changes('/silent/1', (response) => response.writeHead(204).end())],
  ['fails', '/fails/1', changes('/fails/1', (response) => response.destroy())],
  [
    'creates',
    '/creates',
    changes('/creates/7', (response) => json(response, 200, { id: 7, credit: 5 })),
  ],
  [
    'locates',
    '/locates',
    changes('/elsewhere/7', (response) =>
      json(response, 201, {}, { location: `${staging.url}/elsewhere/7` }),
    ),
  ],
])(
  'a dry run that takes effect is recorded, and closes its sandbox: %s',
  async (type, path, handler) => {
    upstream.on(`${path}?dryRun=All`, handler);
    const write = (options) => stack.write(path, { credit: 5 }, options);
    const answer = await write({ key: type });
    expectProblem(answer, 500, 'rehearsal-took-effect');
    expect(await stack.recordsOf(answer)).toMatchObject([
      { reason: 'rehearsal' },
      { kind: 'control', reason: 'sandbox-closed' },
      {
        kind: 'outcome',
        status: 'unknown',
        reason: 'rehearsal-took-effect',
        outcomeId: answer.outcomeId,
      },
    ]);
    expectProblem(await write({ key: type }), 409, 'outcome-unknown');
    for (const later of await times(2, () => patch(`/${type}/2`, {})))
      expectProblem(later, 500, 'sandbox-closed');
    expect(upstream.writes().filter(({ url }) => url.startsWith(`/${type}`))).toHaveLength(1);
    expect(staging.seen.filter(({ method }) => method === 'GET')).toEqual([]);
  },
);

test('previews that race take effect once at most, until the marker is another', async () => {
  upstream.on(
    '/previewed/1?dryRun=All',
    changes('/previewed/1', (response) => json(response, 200, { credit: 5 })),
  );
  const ask = () => stack.ask('/previewed/1', { credit: 5 });
  const reasons = (await times(4, ask)).map(({ json: { reason } }) => reason);
  expect(reasons.toSorted((a, b) => a.localeCompare(b))).toEqual([
    'rehearsal-took-effect',
    ...Array(3).fill('sandbox-closed'),
  ]);
  expect(sentTo('/previewed/1')).toHaveLength(1);

  writeFileSync(
    stack.config,
    readFileSync(stack.config, 'utf8').replaceAll('dryRun: All', 'dry_run: All'),
  );
  await until(async () => (await ask()).status === 408);
});
