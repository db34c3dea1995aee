import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { FORM, readBody } from '../../services/core/request/body.ts';

const YAML = 'application/yaml';
const read = (type, text, schema) =>
  readBody({ headers: new Map([['content-type', type]]), body: Buffer.from(text, 'utf8') }, schema);
const valueOf = (...args) => JSON.parse(JSON.stringify(read(...args).value));

const schema = {
  $defs: { count: { anyOf: [{ type: 'integer' }, { enum: [''] }] } },
  properties: {
    amount: { type: 'integer' },
    rate: { type: ['number', 'null'] },
    live: { type: 'boolean' },
    items: { items: { properties: { quantity: { $ref: '#/$defs/count' } } } },
    metadata: { type: 'object', additionalProperties: { type: 'string' } },
  },
};

test.each([
  ['amount=500&rate=0.5&live=true&other=7', { amount: 500, rate: 0.5, live: true, other: '7' }],
  ['amount=0500&rate=1e3&live=1', { amount: '0500', rate: '1e3', live: '1' }],
  [
    'items[0][quantity]=2&items%5B1%5D%5Bquantity%5D=',
    { items: [{ quantity: 2 }, { quantity: '' }] },
  ],
  ['expand[]=a+b&expand[]=%C3%A9', { expand: ['a b', 'é'] }],
  ['metadata[7]=1', { metadata: { 7: '1' } }],
  ['metadata[order+id]=1&0=a', { metadata: { 'order id': '1' }, 0: 'a' }],
])('the form %s', (text, expected) => {
  expect(valueOf(FORM, text, schema)).toEqual(expected);
});

test('nothing rounds a large number, or takes a key for the prototype', () => {
  expect(read(FORM, 'amount=9007199254740993', schema).value.amount.text).toBe('9007199254740993');
  expect(read(YAML, 'amount: 9007199254740993').value.amount.text).toBe('9007199254740993');
  expect(Object.keys(read(FORM, '__proto__[a]=1').value)).toEqual(['__proto__']);
});

test.each([
  ...[
    'a=1&a=2',
    'a=1&%61=2',
    'a=1&a[b]=2',
    'a[b]=1&a=2',
    'a[]=1&a[0]=2',
    'a[0]=1&a[00]=2',
    'a[][b]=1',
    'a[1]=1',
    'a[1]=1&a[0]=2',
    'a[0]=1&a[b]=2',
    `${'&'.repeat(1000)}a=1`,
    'a=1;b=2',
    'a[b=1',
    'a[b]c=1',
    '[a]=1',
    'a.b=1',
    '+a=1',
    'a=%ff',
    'a=é',
    '{"amount":5000,"x":"&amount=1&"}',
    `a${'[b]'.repeat(70)}=1`,
  ].map((text) => [FORM, text]),
  ...[
    'a: no',
    'on: 1',
    'a: 010',
    'a: 0X0',
    'a: -0o0',
    'a: 0_0e0',
    'a: 1_000',
    'a: 1:30',
    'a: 2030-01-01',
    'a: .inf',
    'a: 1\na: 2',
    'a: &x 1\nb: *x',
    '<<: {a: 1}',
    'a: !!str 1',
    '1: a',
    'a: 1\n---\na: 2',
    '# x\u2028a: 1',
    '%YAML 1.1\n---\na: 1',
    '['.repeat(50_000),
    `a: ${'x'.repeat(128 * 1024)}`,
  ].map((text) => [YAML, text]),
])('%s with two readings: %.40s', (type, text) => {
  expect(read(type, text, schema)).toEqual({ kind: 'ambiguous', detail: expect.any(String) });
});

test('YAML as an editor saves it, and JSON of any size under its type', () => {
  expect(valueOf(YAML, '\ufeff---\r\n# note\r\na: [1, "no", ~]\r\nb: 500m\r\n')).toEqual({
    a: [1, 'no', null],
    b: '500m',
  });
  const large = { a: 'x'.repeat(200_000) };
  expect(valueOf('application/apply-patch+yaml', JSON.stringify(large))).toEqual(large);
});

const key = fc.stringMatching(/^[a-z][a-z_]{0,5}$/);
const { tree } = fc.letrec((tie) => ({
  field: fc.oneof(
    { maxDepth: 3 },
    fc.string({ unit: 'grapheme' }),
    fc.array(tie('field'), { minLength: 1, maxLength: 3 }),
    tie('tree'),
  ),
  tree: fc.dictionary(key, tie('field'), { minKeys: 1, maxKeys: 3, noNullPrototype: true }),
}));
const pairsOf = (value, name) =>
  typeof value === 'string'
    ? [[name, value]]
    : Object.entries(value).flatMap(([each, member]) =>
        pairsOf(member, name ? `${name}[${each}]` : each),
      );

test('a form gives back the value that a client wrote, and YAML that or nothing', () => {
  let readable = 0;
  fc.assert(
    fc.property(tree, (value) => {
      expect(valueOf(FORM, new URLSearchParams(pairsOf(value)).toString())).toEqual(value);
      if (read(YAML, stringify(value)).kind === 'ambiguous') return;
      readable++;
      expect(valueOf(YAML, stringify(value))).toEqual(value);
    }),
    { seed: 9, numRuns: 200 },
  );
  expect(readable).toBeGreaterThan(100);
});
