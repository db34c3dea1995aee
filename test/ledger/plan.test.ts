import { beforeAll, expect, test } from '@jest/globals';
import { allow, configuration, document, principal } from '../support/config.ts';
import { startIssuer } from '../support/issuer.ts';
import { startStack } from '../support/stack.ts';
import { times, until } from '../support/wait.ts';

const approval = (most) => ({ approvers: ['finance'], standing: `request.body.amount <= ${most}` });
const deny = (name, when, more) => ({ name, effect: 'deny', when, ...more });

let stack, parts, sent, tokens;
beforeAll(async () => {
  const issuer = await startIssuer();
  const corp = (roleMap) =>
    document('Issuer', 'corp', {
      url: issuer.url,
      audience: 'norngate',
      tenants: ['acme'],
      claims: { roles: 'groups' },
      roleMap,
    });
  parts = ({
    roleMap = { bots: ['agent'], temps: ['agent'] },
    others = ['muninn'],
    most = 50,
    rules = [],
    resources,
  } = {}) => ({
    resources,
    rules: [allow('refund', { approval: approval(most), limit: { max: 4, per: '1h' } }), ...rules],
    more: [corp(roleMap), ...others.map((name) => principal(name, ['agent']))],
  });
  stack = await startStack(parts());
  const as = async (claims) => ({
    as: { token: await issuer.sign({ groups: ['bots'], ...claims }) },
  });
  tokens = {
    red: await as({ team: 'red' }),
    blue: await as({ team: 'blue' }),
    temp: await as({ groups: ['temps'] }),
  };

  const held = stack.write('/refunds', { amount: 70 });
  await stack.decide((await stack.pending({ amount: 70 })).approvalId, 'approve');
  sent = {
    held: [await held],
    small: [await stack.write('/refunds', { amount: 10 })],
    medium: await times(3, () => stack.write('/refunds', { amount: 40 })),
    pending: [await stack.ask('/refunds', { amount: 500 })],
    byHeader: await times(2, () => stack.read('/records/1', { headers: { 'x-tool': 'shell' } })),
    byQuery: [await stack.read('/records/1?export=all')],
    byClaim: await times(2, () => stack.write('/records/1', {}, tokens.red)),
    byRole: [await stack.read('/records/1', tokens.temp)],
    removed: [await stack.read('/records/1', { as: 'muninn' })],
    denied: [await stack.read('/models/1')],
    unrouted: [await stack.read('/reports/1')],
    plain: await times(30, (at) => stack.read('/records/1', at % 2 ? tokens.blue : {})),
  };
  await stack.read('/records/1', { as: null });
});

const plan = async (changes, input) =>
  (
    await stack.operate('config.plan', {
      documents: configuration(stack.upstream.url, parts(changes)),
      ...input,
    })
  ).json;
const idsOf = (answers) => new Set(answers.map(({ requestId }) => requestId));

test('the configuration in force flips nothing', async () => {
  expect(sent.medium.filter(({ status }) => status === 403)).toHaveLength(1);
  expect(await plan()).toMatchObject({
    requests: Object.values(sent).flat().length,
    flipped: 0,
    flips: [],
    unjudged: 0,
  });
});

test('a plan reports exactly the planted flips, by rule, with none unjudged', async () => {
  const result = await plan({
    most: 30,
    roleMap: { bots: ['agent'] },
    others: [],
    resources: [{ type: 'report', path: '/reports/{id}' }],
    rules: [
      deny('no-shell', '"x-tool" in request.headers && request.headers["x-tool"] == "shell"'),
      deny('no-export', '"export" in request.query'),
      deny('no-red', 'has(principal.claims.team) && principal.claims.team == "red"'),
      deny('no-huge', 'request.body.amount > 100', { resources: ['refund'] }),
      allow('model'),
      allow('report'),
    ],
  });
  const found = result.flips.map(({ from, to, count, examples }) => [
    `${from.verdict} to ${to.verdict}: ${to.rule ?? to.reason}`,
    [count, new Set(examples)],
  ]);
  const planted = {
    'allow to approval: refund': sent.medium,
    'approval to deny: no-huge': sent.pending,
    'allow to deny: no-shell': sent.byHeader,
    'allow to deny: no-export': sent.byQuery,
    'allow to deny: no-red': sent.byClaim,
    'allow to deny: no-matching-rule': sent.byRole,
    'allow to deny: credential-invalid': sent.removed,
    'deny to allow: model': sent.denied,
    'deny to allow: report': sent.unrouted,
  };
  expect(new Map(found)).toEqual(
    new Map(
      Object.entries(planted).map(([flip, answers]) => [flip, [answers.length, idsOf(answers)]]),
    ),
  );
  expect(result).toMatchObject({ flipped: 13, unjudged: 0 });
  expect((await stack.read('/models/1')).status).toBe(403);
});

test('a held request counts once, and a plan can be kept to the newest', async () => {
  const { flips } = await plan({ most: 1000 });
  expect(flips).toMatchObject([{ count: 2 }]);
  expect(new Set(flips[0].examples)).toEqual(idsOf([...sent.held, ...sent.pending]));
  expect(await plan({ most: 1000 }, { limit: 5 })).toMatchObject({ requests: 5, flipped: 0 });
  expect((await plan({}, { from: new Date(Date.now() + 60_000).toISOString() })).requests).toBe(0);
});

test('a replay gives each recorded verdict again, by the snapshot and the time of that day', async () => {
  const soon = new Date(Date.now() + 1500);
  const documents = configuration(
    stack.upstream.url,
    parts({ most: 0, rules: [deny('closed', `env.time > timestamp("${soon.toISOString()}")`)] }),
  );
  await stack.apply(documents);
  const inTime = await stack.read('/records/1');
  await until(async () => (await stack.read('/records/1')).status === 403);
  for (const { requestId } of [
    inTime,
    ...Object.values(sent).flatMap((answers) => answers.slice(0, 3)),
  ]) {
    const { json } = await stack.operate('audit.replay', { id: requestId });
    expect(json).toMatchObject({
      requestId,
      matches: true,
      missing: null,
      replayed: { verdict: json.recorded.verdict },
    });
  }
  await stack.apply(configuration(stack.upstream.url, parts()));
  await stack.untilFlowing();
});

test('what was erased or withheld is counted, not guessed', async () => {
  await stack.read('/records/secretive', { headers: { 'x-session': 'a' } });
  await stack.operate('subject.erase', { subject: 'refund', approval: true });
  const result = await plan({ rules: [deny('sessions', '"x-session" in request.headers')] });
  expect(result).toMatchObject({ unjudged: 7, unjudgedBy: { erased: 6, withheld: 1 } });

  const byName = await plan({
    rules: [deny('names', 'request.headers.exists(h, h.startsWith("x-sess"))')],
  });
  expect(byName.flips).toContainEqual(
    expect.objectContaining({ count: 1, to: expect.objectContaining({ rule: 'names' }) }),
  );
  await stack.read('/records/secretive?filter%5Btoken%5D=a');
  const byValue = await plan({ rules: [deny('values', '"filter[token]" in request.query')] });
  expect(byValue).toMatchObject({ flipped: result.flipped, unjudgedBy: { withheld: 1 } });
});
