// G4's states against a model, through the whole product.
import { beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { allow, principal } from '../support/config.ts';
import { startStack } from '../support/stack.ts';
import { times } from '../support/wait.ts';

const RUNS = 40;
const MAX = 10;

let stack;
beforeAll(async () => {
  stack = await startStack({
    replicas: 2,
    rules: [allow('refund', { limit: { sum: 'request.body.n', max: MAX, per: '1h' } })],
    // Shrinking takes further runs, each with a fresh principal.
    more: Array.from({ length: RUNS * 10 }, (_, at) => principal(`agent-${at}`, [])),
  });
});

const step = fc.record({
  key: fc.constantFrom('a', 'b', 'c', 'd'),
  n: fc.constantFrom(3, 4),
  upstreamSays: fc.constantFrom(200, 400, 429, 500, 'nothing'),
  copies: fc.integer({ min: 1, max: 4 }),
});

/** What each copy of a write is told, and how many of them reach the upstream. */
function model(state, { key, n, upstreamSays, copies }) {
  const all = (answer) => Array(copies).fill(answer);
  const earlier = state.keys.get(key);
  if (earlier) return { sent: 0, answers: all(earlier.n === n ? earlier.replay : 'key-reused') };
  if (state.total + n > MAX) return { sent: 0, answers: all('limit-exceeded') };
  if (upstreamSays === 429) return { sent: copies, answers: all(429) };
  const replay = upstreamSays === 'nothing' ? 'outcome-unknown' : upstreamSays;
  state.keys.set(key, { n, replay });
  state.total += n;
  return { sent: 1, answers: all(replay) };
}

test('any order of writes, copies and upstream answers acts once for each key', async () => {
  let run = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 3, maxLength: 10 }), async (steps) => {
      const as = `agent-${run++}`;
      const state = { keys: new Map(), total: 0 };
      for (const each of steps) {
        const { key, n, upstreamSays, copies } = each;
        stack.upstream.on('/refunds', (response) =>
          upstreamSays === 'nothing'
            ? response.destroy()
            : response.writeHead(upstreamSays).end('{}'),
        );
        const before = stack.upstream.seen.length;
        const answers = await times(copies, () => stack.write('/refunds', { n }, { as, key }));
        expect({
          sent: stack.upstream.seen.length - before,
          answers: answers.map(({ status, json }) => json.reason ?? status),
        }).toEqual(model(state, each));
      }
    }),
    { seed: 4471, numRuns: RUNS },
  );
});
