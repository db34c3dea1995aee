// Upstreams that do not know the marker, each in its own way and with a resource type to itself.
import { readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { allow } from '../support/config.ts';
import { expectProblem } from '../support/http.ts';
import { startStack } from '../support/stack.ts';
import { startUpstream } from '../support/upstream.ts';
import { times, until } from '../support/wait.ts';

const TYPES = ['echoes', 'silent', 'fails', 'previewed', 'creates', 'locates'];

let stack, upstream, elsewhere;
beforeAll(async () => {
  elsewhere = await startUpstream();
  const sandbox = { mode: 'dry-run', query: { dryRun: 'All' } };
  stack = await startStack({
    replicas: 2,
    resources: TYPES.map((type) => ({ type, path: [`/${type}/{id}`, `/${type}`], sandbox })),
    rules: TYPES.map((type) =>
      allow(type, type === 'previewed' ? { approval: { approvers: ['finance'] } } : {}),
    ),
  });
  ({ upstream } = stack);
});

const json = (response, status, value, headers) =>
  response.writeHead(status, headers).end(JSON.stringify(value));
const changes = (path, answer) => (response) => {
  upstream.states.set(path, { credit: 5 });
  answer(response);
};
test.each([
  [
    'echoes',
    '/echoes/1',
    changes('/echoes/1', (response) =>
      json(response, 200, { credit: 5, note: 'a', requestId: 'r' }),
    ),
  ],
  ['silent', '/silent/1', changes('/silent/1', (response) => response.writeHead(204).end())],
  ['fails', '/fails/1', changes('/fails/1', (response) => response.destroy())],
  [
    'creates',
    '/creates',
    changes('/creates/7', (response) => json(response, 201, { id: 7, credit: 5 })),
  ],
  [
    'locates',
    '/locates',
    changes('/elsewhere/7', (response) =>
      json(response, 201, {}, { location: `${elsewhere.url}/elsewhere/7` }),
    ),
  ],
])(
  'a dry run that takes effect is recorded, and closes its sandbox: %s',
  async (type, path, handler) => {
    upstream.on(`${path}?dryRun=All`, handler);
    const write = (options) => stack.write(path, { credit: 5, note: 'a' }, options);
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
    for (const later of await times(2, () => stack.write(`/${type}/2`, {})))
      expectProblem(later, 500, 'sandbox-closed');
    expect(upstream.writes().filter(({ url }) => url.startsWith(`/${type}`))).toHaveLength(1);
    expect(elsewhere.seen.filter(({ method }) => method === 'GET')).toEqual([]);
  },
);

test('previews that race take effect once at most, until the sandbox is reopened or the marker is another', async () => {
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
  expect(upstream.writes('/previewed/1?dryRun=All')).toHaveLength(1);

  const reopened = await stack.operate('sandbox.reopen', { realm: 'midgard', type: 'previewed' });
  expect(reopened.json).toEqual({ reopened: true });
  upstream.states.delete('/previewed/1');
  expectProblem(await ask(), 500, 'rehearsal-took-effect');

  writeFileSync(
    stack.config,
    readFileSync(stack.config, 'utf8').replaceAll('dryRun: All', 'dry_run: All'),
  );
  await until(async () => (await ask()).status === 408);
});
