// The official CEL cases, through the compiler that conditions use.
import { isCelList, isCelMap, isCelType } from '@bufbuild/cel';
import { tests } from '@bufbuild/cel-spec/testdata/conformance.js';
import { expect, test } from '@jest/globals';
import { compiler } from '../../services/core/policy/condition.ts';

const compile = compiler({ bound: 'dyn' }, [], plain);

function plain(value) {
  if (isCelList(value)) return Array.from(value, plain);
  if (isCelMap(value)) return new Map(Array.from(value, ([key, each]) => [key, plain(each)]));
  return isCelType(value) ? Symbol.for(value.name) : value;
}

/** What docs/policies.md leaves out, by a case's id or its expression. Each fails or is right. */
const LEFT_OUT = {
  'protocol buffers': {
    expr: /TestAllTypes|(Value|Required)\{|google\.protobuf|GlobalEnum|cel\.expr\./,
  },
  'uint and bytes': { expr: /\b(\d+|0x[\da-f]+)u\b|\b(br?|rb)['"]|\b(uint|bytes)\b/i },
  extensions: {
    id: /^(optionals|macros2|(bindings|block|encoders|math)_ext)\//,
    expr: /\.(charAt|indexOf|lastIndexOf|replace|quote|format|reverse)\(|\.split\(.*,.*\)/,
  },
  'qualified and quoted names': { id: /^namespace\/|qualified_identifier|quoted_map_fields/ },
  'what does not type-check': { unchecked: true },
  'doubles beyond 2^53': {
    id: /(big|small)_(lossy_)?double|fp_overflow|^conversions\/(double\/(int_(m.._exact|range)|string_exp_pos_pos)|int\/double_big)/,
  },
  'a leading point': { expr: /^\.\d/ },
  'has() on what is no chain of fields': { expr: /^has\(\{/ },
  'numbers with an empty literal list': { expr: /^\[\]\.\w+\(|^\d+ in \[\]/ },
  'a duration before a timestamp': { expr: /^duration\([^)]*\) \+ timestamp/ },
};

const DELIBERATE = { 'fp_math/fp_math/mod_not_support': 3.5 };

const FOREIGN = Symbol('a value of a type that conditions do not have');
const READERS = {
  int64Value: BigInt,
  doubleValue: Number,
  stringValue: String,
  boolValue: Boolean,
  nullValue: () => null,
  typeValue: (name) => Symbol.for(name),
  listValue: ({ values = [] }) => values.map(valueOf),
  mapValue: ({ entries = [] }) =>
    new Map(entries.map((each) => [valueOf(each.key), valueOf(each.value)])),
};

function valueOf(typed) {
  const [[kind, value]] = Object.entries(typed);
  return READERS[kind] ? READERS[kind](value) : FOREIGN;
}

const all = tests.suites.flatMap((file) =>
  (file.suites ?? []).flatMap((section) =>
    (section.tests ?? []).map(({ original }) => ({
      ...original,
      id: `${file.name}/${section.name}/${original.name}`,
      bound: new Map(
        Object.entries(original.bindings ?? {}).map(([name, { value }]) => [name, valueOf(value)]),
      ),
    })),
  ),
);

/** The others have no result, or inputs that no condition can be given. */
const runnable = all.filter(
  ({ checkOnly, bound, id }) =>
    !checkOnly && ![...bound.values()].includes(FOREIGN) && !id.startsWith('namespace/namespace/'),
);

function run({ expr, bound }) {
  // Conditions have fixed variables, so a loop of one item binds each of a case's own.
  const source = [...bound.keys()]
    .filter((name) => !['true', 'false', 'null'].includes(name))
    .reduce((inner, name) => `[bound.${name}].map(${name}, ${inner}\n)[0]`, expr);
  try {
    return { value: compile(source).evaluate({ bound }) };
  } catch (error) {
    return { error: error.message };
  }
}

function expectedOf({ id, evalError, value, typedResult }) {
  if (id in DELIBERATE) return { value: DELIBERATE[id] };
  if (evalError) return { error: expect.any(String) };
  return { value: valueOf(value ?? typedResult?.result ?? { boolValue: true }) };
}

const isLeftOut = (each) =>
  Object.values(LEFT_OUT).some(
    ({ id, expr, unchecked }) =>
      id?.test(each.id) || expr?.test(each.expr) || (unchecked && each.disableCheck),
  );
const byId = (cases, result) => cases.map((each) => [each.id, result(each)]);

test('every case of a documented feature passes', () => {
  const documented = runnable.filter((each) => !isLeftOut(each));
  expect(byId(documented, run)).toEqual(byId(documented, expectedOf));
  expect([all.length, runnable.length, documented.length]).toEqual([2344, 2233, 712]);
});

test('a feature that is left out is refused or fails, and never gives a wrong value', () => {
  const leftOut = runnable.filter(isLeftOut);
  const answered = leftOut.filter((each) => 'value' in run(each));
  expect(byId(answered, run)).toEqual(byId(answered, expectedOf));
  expect([leftOut.length, answered.length]).toEqual([1521, 15]);
});

test.each(Object.keys(DELIBERATE))('%s differs on purpose', (id) => {
  const each = runnable.find((other) => other.id === id);
  expect([each.evalError, run(each)]).toEqual([expect.anything(), { value: DELIBERATE[id] }]);
});
