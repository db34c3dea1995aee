import { expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { compileSnapshot } from '../../services/core/config/snapshot.ts';
import { evaluateRules } from '../../services/core/policy/evaluate.ts';
import { RuleIndex } from '../../services/core/policy/rule-index.ts';
import { resolveIntent } from '../../services/core/request/intent.ts';
import { document, principal } from '../support/config.ts';

const METHODS = { read: 'GET', write: 'POST', delete: 'DELETE' };
const NAMES = {
  principals: ['a', 'b'],
  roles: ['a', 'b', 'c'],
  tenants: ['a', 'b'],
  realms: ['a', 'b'],
  resources: ['a', 'b'],
  actions: Object.keys(METHODS),
};
const SELECTORS = Object.keys(NAMES);
const WORLD = ['a', 'b'].flatMap((name) => [
  document('Tenant', name),
  principal(name, [], { tenant: name }),
  document('Realm', name, {
    hosts: [name],
    tenants: NAMES.tenants,
    upstream: 'http://127.0.0.1:1',
    resources: NAMES.resources.map((type) => ({ type, path: `/${type}` })),
  }),
]);

const one = (selector) => fc.constantFrom(...NAMES[selector]);
const eachSelector = (make) => Object.fromEntries(SELECTORS.map((name) => [name, make(name)]));
const rules = fc
  .array(
    fc.record({
      ...eachSelector((name) =>
        fc.option(fc.array(one(name), { minLength: 1, maxLength: 3 }), { nil: undefined, freq: 2 }),
      ),
      when: fc.constantFrom(...Array(8).fill(undefined), 'true', 'false', 'false', '1 / 0 == 1'),
      kind: fc.constantFrom('deny', 'plain', 'plain', 'approval', 'approval', 'limit', 'limit'),
    }),
    { maxLength: 25, size: 'max' },
  )
  .map((list) =>
    list.map(({ kind, ...rule }, at) => ({
      ...rule,
      name: `rule-${at}`,
      effect: kind === 'deny' ? 'deny' : 'allow',
      ...(kind === 'approval' && { approval: { approvers: ['a'] } }),
      ...(kind === 'limit' && !rule.actions?.includes('read') && { limit: { max: 1, per: '1h' } }),
    })),
  );
const offers = fc.record({
  ...eachSelector((name) => fc.tuple(one(name))),
  roles: fc.array(one('roles'), { maxLength: 3 }),
});

const missesOf = (rule, offer) =>
  SELECTORS.filter(
    (name) => rule[name] && !rule[name].some((entry) => offer[name].includes(entry)),
  );

function scan(list, offer) {
  const selected = list.filter((rule) => missesOf(rule, offer).length === 0);
  const failing = selected.find(({ when }) => when?.includes('/'));
  if (failing) return { reason: 'condition-error', rule: failing.name };
  const matching = selected.filter(({ when }) => when !== 'false');
  const deny = matching.find(({ effect }) => effect === 'deny');
  if (deny) return { reason: 'denied-by-rule', rule: deny.name };
  if (matching.length === 0) return { reason: 'no-matching-rule' };
  const having = (field) => matching.filter((rule) => rule[field]).map(({ name }) => name);
  const approvals = having('approval');
  const limits = offer.actions[0] === 'read' ? [] : having('limit');
  return { rule: approvals[0] ?? matching[0].name, approvals, limits };
}

function intentOf(snapshot, { principals, roles, tenants, realms, resources, actions }) {
  const caller = { name: principals[0], tenant: tenants[0], roles, attributes: {}, claims: '{}' };
  return resolveIntent(snapshot, caller, {
    method: METHODS[actions[0]],
    authority: realms[0],
    target: `/${resources[0]}`,
    headers: new Map(),
    body: Buffer.alloc(0),
    time: 0,
    ip: '127.0.0.1',
  });
}

function decide(intent) {
  try {
    const { rule, requirements, limits } = evaluateRules(intent);
    const names = (list) => list.map((each) => each.rule);
    return { rule, approvals: names(requirements), limits: names(limits) };
  } catch ({ reason, options }) {
    return { reason, rule: options.rule };
  }
}

test('the index decides as a plain scan does, also from memory', () => {
  const kinds = new Set();
  fc.assert(
    fc.property(rules, fc.array(offers, { minLength: 10 }), (list, asked) => {
      const snapshot = compileSnapshot([...WORLD, document('Policy', 'p', { rules: list })]);
      const twice = [...asked, ...asked];
      const intents = twice.map((offer) => intentOf(snapshot, offer));
      const expected = twice.map((offer) => scan(list, offer));
      expect(intents.map(decide)).toEqual(expected);
      expect(snapshot.ruleIndex.misses(intents[0])).toEqual(
        list.map((rule) => missesOf(rule, asked[0])),
      );
      for (const { reason, approvals, limits } of expected)
        kinds.add(reason ?? (approvals.length > 1 && limits.length > 1 ? 'obliged' : 'allowed'));
    }),
    { seed: 20_270_103, numRuns: 300 },
  );
  expect(kinds.size).toBe(5);
});

const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const OWN = eachSelector(() => ['x0']);

/** Counts the set look-ups of a first and a second decision. */
function lookUps(list) {
  const index = new RuleIndex(list);
  const intent = {
    caller: { name: 'x0', tenant: 'x0', roles: ['x0'] },
    realm: { name: 'x0' },
    resource: { type: 'x0' },
    action: 'x0',
  };
  return many(2, () => {
    const has = jest.spyOn(Set.prototype, 'has');
    const selected = index.select(intent);
    const count = has.mock.calls.length;
    has.mockRestore();
    expect(selected).toEqual([list[0]]);
    return count;
  });
}

test.each(SELECTORS)(
  '10,000 rules for other %s, or one long list of them, cost nothing',
  (name) => {
    expect(lookUps([OWN])).toEqual([5, 0]);
    expect(lookUps(many(10_000, (at) => ({ ...OWN, [name]: [`x${at}`] })))).toEqual([5, 0]);
    expect(lookUps([{ ...OWN, [name]: many(10_000, (at) => `x${9999 - at}`) }])).toEqual([5, 0]);
  },
);

test('100 roles by 100 resources cost one row, once', () => {
  const grid = many(10_000, (at) => ({
    roles: [`x${at % 100}`],
    resources: [`x${Math.floor(at / 100)}`],
  }));
  expect(lookUps(grid)).toEqual([100, 0]);
});
