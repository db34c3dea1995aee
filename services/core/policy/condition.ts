import { Environment } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { evaluator, exactly, typeOf, type Facts } from './cel/evaluator.ts';
import { spell, type Scope, type Variables } from './cel/spell.ts';

export type { Facts };

/** A checked CEL expression. Evaluating it throws unless it gives a value of its type. */
export interface Condition<T> {
  readonly source: string;
  readonly readsBody: boolean;
  readonly readsQuery: boolean;
  readonly readsMcp: boolean;
  /** Whether it has a loop, and an input that the caller chooses. */
  readonly loops: boolean;
  readonly evaluate: (facts: Facts) => T;
}

/** In characters of source: the conditions of a large configuration, so that a change is cheap. */
const CACHE_SIZE = 2 * 1024 * 1024;
/** What a compiled expression takes however short it is, in the same unit. */
const ENTRY_SIZE = 64;
const MAX_NAME_LENGTH = 1024;
const CALLERS_INPUT = /^(request|resource|before|after)\b/;

const REQUEST: Variables = {
  principal: {
    name: 'string',
    tenant: 'string',
    roles: 'list<string>',
    attributes: 'map<string, dyn>',
    claims: 'map<string, dyn>',
  },
  resource: {
    type: 'string',
    id: 'string',
    realm: 'string',
    sensitivity: 'string',
    params: 'map<string, string>',
  },
  action: 'string',
  request: {
    method: 'string',
    host: 'string',
    path: 'string',
    query: 'map<string, string>',
    headers: 'map<string, string>',
    body: 'dyn',
    mcp: 'map<string, dyn>',
  },
  env: { time: 'google.protobuf.Timestamp', ip: 'string' },
};
const INVARIANT: Variables = { ...REQUEST, before: 'dyn', after: 'dyn' };

/** What the library's checker must be told of, beyond what it knows. */
const MORE_OPERATORS = [
  ...['+', '-', '*', '/', '%'].flatMap((op) => [
    `double ${op} int: double`,
    `int ${op} double: double`,
  ]),
  'double % double: double',
  'int == double',
  'double in list<int>',
  'int in list<double>',
];
const MORE_FUNCTIONS = [
  'matches(string, string): bool',
  'int(google.protobuf.Timestamp): int',
  'string(google.protobuf.Timestamp): string',
  'string(google.protobuf.Duration): string',
  'timestamp(google.protobuf.Timestamp): google.protobuf.Timestamp',
  'duration(google.protobuf.Duration): google.protobuf.Duration',
];

export const compileCondition = compiler(REQUEST, ['bool'], truth);
export const compileInvariant = compiler(INVARIANT, ['bool'], truth);
export const compileSum = compiler(REQUEST, ['int', 'double'], (value) => {
  if (typeof value === 'number' || typeof value === 'bigint') return exactly(value);
  throw new TypeError(`this gives ${typeOf(value)}, where a number is needed`);
});

export const compileName = compiler(REQUEST, ['string', 'int', 'double'], (value) => {
  const name = typeof value === 'bigint' || Number.isSafeInteger(value) ? String(value) : value;
  if (typeof name === 'string' && name.length <= MAX_NAME_LENGTH) return name;
  throw new TypeError(
    `this must give a whole number, or text of up to ${MAX_NAME_LENGTH} characters`,
  );
});

function truth(value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw new TypeError(`this gives ${typeOf(value)}, where bool is needed`);
}

/** Compiles expressions of one of `types`, or of any type if none is listed. */
export function compiler<T>(
  variables: Variables,
  types: readonly string[],
  require: (value: unknown) => T,
): (source: string) => Condition<T> {
  const checker = checkerFor(variables);
  const compile = (source: string): Condition<T> => {
    const expression = checker.parse(source);
    const scope: Scope = { variables, loopVariables: [], reads: new Set(), loops: new Set() };
    const run = evaluator(spell(expression.ast, scope));
    const { error, type = '' } = expression.check();
    if (error) throw error;
    if (types.length > 0 && type !== 'dyn' && !types.includes(type))
      throw new Error(`this gives ${type}, where ${types.join(' or ')} is needed`);
    const { reads, loops } = scope;
    return {
      source,
      readsBody: reads.has('request') || reads.has('request.body') || reads.has('request.mcp'),
      readsMcp: reads.has('request') || reads.has('request.mcp'),
      readsQuery: reads.has('request') || reads.has('request.query'),
      loops: loops.size > 0 && [...reads].some((name) => CALLERS_INPUT.test(name)),
      evaluate: (facts) => require(run(facts)),
    };
  };
  const cache = new LRUCache<string, Condition<T>>({
    maxSize: CACHE_SIZE,
    sizeCalculation: ({ source }) => ENTRY_SIZE + source.length,
    memoMethod: compile,
  });
  return (source) => cache.memo(source);
}

function checkerFor(variables: Variables): Environment {
  const checker = new Environment({ homogeneousAggregateLiterals: false });
  for (const [name, type] of Object.entries(variables)) {
    if (typeof type === 'string') checker.registerVariable(name, type);
    else checker.registerVariable({ name, schema: type });
  }
  const neverCalled = (): void => {};
  for (const signature of MORE_OPERATORS) checker.registerOperator(signature, neverCalled);
  for (const signature of MORE_FUNCTIONS) checker.registerFunction(signature, neverCalled);
  return checker;
}
