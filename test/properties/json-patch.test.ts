import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Refusal } from '../../services/core/problems/refusal.ts';
import { parseJsonPatch, patchSteps } from '../../services/core/rehearsal/json-patch.ts';

const require = createRequire(import.meta.url);

function applied(document, patch) {
  try {
    return JSON.stringify([document, ...patchSteps(document, parseJsonPatch(patch))].at(-1));
  } catch (error) {
    if (error instanceof Refusal) return 'refused';
    throw error;
  }
}

test('the published JSON Patch cases give their result, or are refused where they must be', () => {
  const cases = ['tests.json', 'spec_tests.json']
    .flatMap((file) =>
      JSON.parse(readFileSync(require.resolve(`json-patch-test-suite/${file}`), 'utf8')),
    )
    .filter(({ disabled, patch }) => patch && !disabled);
  expect(cases.length).toBeGreaterThan(80);
  const outcomeOf = ({ doc, patch }) => {
    const result = applied(doc, patch);
    return result === 'refused' ? result : JSON.parse(result);
  };
  // A case without a result has only "test" operations.
  const due = ({ doc, expected = doc, error }) => (error ? 'refused' : expected);
  expect(cases.map((each) => [each.comment, outcomeOf(each)])).toEqual(
    cases.map((each) => [each.comment, due(each)]),
  );
});

test('any patch is applied or refused, and changes neither its input nor a prototype', () => {
  const token = fc.constantFrom(
    'a',
    'list',
    '0',
    '1',
    '-',
    '01',
    '__proto__',
    'constructor',
    'length',
  );
  const pointer = fc
    .array(token, { maxLength: 2 })
    .map((tokens) => tokens.map((each) => `/${each}`).join(''));
  const operation = fc.record({
    op: fc.constantFrom('add', 'add', 'remove', 'replace', 'move', 'copy', 'test'),
    path: pointer,
    from: pointer,
    value: fc.constantFrom(1, null, {}, [2]),
  });
  const original = '{"a":{"a":1},"list":[1,{}]}';
  let passed = 0;
  fc.assert(
    fc.property(fc.array(operation, { minLength: 1, maxLength: 3 }), (patch) => {
      const document = JSON.parse(original);
      if (applied(document, patch) !== 'refused') passed++;
      return JSON.stringify(document) === original && {}.a === undefined;
    }),
    { seed: 4471, numRuns: 3000 },
  );
  expect(passed).toBeGreaterThan(200);
  expect(applied({}, [{ op: 'add', path: '/__proto__', value: { a: 1 } }])).toBe(
    '{"__proto__":{"a":1}}',
  );
});
