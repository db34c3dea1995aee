import { Agent } from 'node:http';
import { beforeAll, expect, test } from '@jest/globals';
import { document, principal } from '../support/config.ts';
import { expectProblem } from '../support/http.ts';
import { answersByReplica, startStack } from '../support/stack.ts';
import { changedEnvoy } from '../support/stand-ins.ts';
import { times, traffic, until } from '../support/wait.ts';

const bucket = (unit, tokens, refillPerSecond) => ({ unit, tokens, refillPerSecond });
const TENANTS = {
  small: bucket('tenant', 7, 0.001),
  paced: bucket('principal', 2, 0.4),
  both: [bucket('principal', 3, 0.001), bucket('tenant', 5, 0.001)],
  large: bucket('tenant', 200, 0.001),
  roomy: bucket('principal', 100_000, 100_000),
};

let stack, firstReplica;
beforeAll(async () => {
  stack = await startStack({
    replicas: 3,
    gate: { ingress: { rateLimit: bucket('principal', 100, 100) } },
    realm: { tenants: ['acme', ...Object.keys(TENANTS)] },
    more: [
      principal('muninn', ['agent']),
      ...Object.entries(TENANTS).flatMap(([tenant, rateLimit]) => [
        document('Tenant', tenant, { rateLimit }),
        ...[1, 2].map((n) => principal(`${tenant}-${n}`, ['agent'], { tenant })),
      ]),
    ],
  });
  firstReplica = await changedEnvoy(stack, ({ cluster }) => {
    cluster('authz').load_assignment.endpoints[0].lb_endpoints.length = 1;
  });
});

const read = (as, gateway = stack, options) => gateway.read('/records/1', { as, ...options });
const admitted = (answers) => answers.filter(({ status }) => status === 200).length;

async function oneByOne(count, request) {
  const answers = [];
  while (answers.length < count) answers.push(await request(answers.length));
  return answers;
}

test('ten seconds of overload admit what the bucket allows, spread or on one replica', async () => {
  const agent = new Agent({ keepAlive: true });
  const before = await answersByReplica(stack);
  const startedAt = performance.now();
  const loads = [
    traffic(8, () => read('huginn', stack, { agent })),
    traffic(8, () => read('muninn', firstReplica, { agent })),
  ];
  await until(() => performance.now() - startedAt > 10_000);
  const allowed = 100 + (performance.now() - startedAt) / 10;
  const results = await Promise.all(loads.map((load) => load.stop()));
  agent.destroy();
  for (const answers of results) {
    expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200, 429]));
    expect(Math.abs(admitted(answers) / allowed - 1)).toBeLessThan(0.1);
  }
  const shares = (await answersByReplica(stack)).map((count, at) => count - before[at]);
  expect(Math.min(...shares)).toBeGreaterThan(results[0].length / 4);
});

test("a small bucket is exact across replicas and a tenant's principals", async () => {
  expect(admitted(await times(30, (at) => read(`small-${1 + (at % 2)}`)))).toBe(7);
});

test("a refusal by one bucket takes nothing from the caller's other bucket", async () => {
  expect(admitted(await times(40, () => read('both-1', firstReplica)))).toBe(3);
  await until(
    async () =>
      (await stack.sql(`select from buckets where name like '%tenant/both' and tokens >= 2`))
        .length,
  );
  expect(admitted(await oneByOne(9, () => read('both-2', firstReplica)))).toBe(2);
});

test('Retry-After is the time until the next token, on every replica', async () => {
  const answers = await oneByOne(5, () => read('paced-1'));
  const refusedAt = Date.now();
  expect(admitted(answers)).toBe(2);
  expectProblem(answers.at(-1), 429, 'rate-limited');
  const seconds = Number(answers.at(-1).headers['retry-after']);
  expect([1, 2, 3]).toContain(seconds);
  await until(() => Date.now() >= refusedAt + seconds * 1000);
  expect((await read('paced-1')).status).toBe(200);
});

test('tokens that a replica took and did not use go back to the others', async () => {
  let count = admitted(await oneByOne(31, () => read('large-1')));
  const drain = async () =>
    (count += admitted(await times(20, () => read('large-2', firstReplica))));
  await until(async () => (await drain()) >= 200);
  expect(await drain()).toBe(200);
});

test('a request costs no query of its own', async () => {
  await stack.sql(`
    create sequence takes;
    create function count_take() returns trigger language plpgsql as $$ begin perform nextval('takes'); return null; end $$;
    create trigger counted after insert or update on buckets for each row when (new.name like '%roomy%') execute function count_take()`);
  expect(admitted(await oneByOne(200, () => read('roomy-1')))).toBe(200);
  expect(await stack.sql('select last_value from takes')).toEqual([{ last_value: '3' }]);
});
