import { Environment, type ASTNode } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';

/** The values of a condition's variables. */
export type Facts = Readonly<Record<string, unknown>>;

/** A checked CEL expression. Evaluating it throws unless it gives a value of its type. */
export interface Condition<T> {
  readonly readsBody: boolean;
  readonly readsQuery: boolean;
  /** Whether it has a loop, and an input that the caller chooses. */
  readonly loops: boolean;
  readonly evaluate: (facts: Facts) => T;
}

/** Filled at load, from patterns that stand in a configuration. */
const patterns = new Map<string, RE2JS>();

const requestEnvironment = new Environment({ homogeneousAggregateLiterals: false })
  .registerVariable({
    name: 'principal',
    schema: {
      name: 'string',
      tenant: 'string',
      roles: 'list<string>',
      attributes: 'map<string, dyn>',
      claims: 'map<string, dyn>',
    },
  })
  .registerVariable({
    name: 'resource',
    schema: {
      type: 'string',
      id: 'string',
      realm: 'string',
      sensitivity: 'string',
      params: 'map<string, string>',
    },
  })
  .registerVariable('action', 'string')
  .registerVariable({
    name: 'request',
    schema: {
      method: 'string',
      host: 'string',
      path: 'string',
      query: 'map<string, string>',
      headers: 'map<string, string>',
      body: 'dyn',
    },
  })
  .registerVariable({ name: 'env', schema: { time: 'google.protobuf.Timestamp', ip: 'string' } })
  .registerFunction('string.matchesLinearly(string): bool', (text: string, pattern: string) =>
    (patterns.get(pattern) as RE2JS).matcher(text).find(),
  );

// JSON numbers are doubles and literals are integers, but `amount + 1` must work.
const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
  '%': (left, right) => left % right,
};
for (const [operator, apply] of Object.entries(ARITHMETIC)) {
  const mixed = (left: number | bigint, right: number | bigint): number =>
    exactly(apply(exactly(left), exactly(right)));
  requestEnvironment
    .registerOperator(`double ${operator} int: double`, mixed)
    .registerOperator(`int ${operator} double: double`, mixed);
}

const invariantEnvironment = requestEnvironment
  .clone()
  .registerVariable('before', 'dyn')
  .registerVariable('after', 'dyn');

function exactly(value: number | bigint): number {
  const number = Number(value);
  if (!(Math.abs(number) <= Number.MAX_SAFE_INTEGER)) throw new RangeError('number out of range');
  return number;
}

function requireBoolean(value: unknown): boolean {
  if (typeof value !== 'boolean') throw new TypeError('the condition gave no boolean');
  return value;
}

function requireNumber(value: unknown): number {
  if (typeof value !== 'number' && typeof value !== 'bigint')
    throw new TypeError('the sum gave no number');
  return exactly(value);
}

export function compileCondition(source: string): Condition<boolean> {
  return compile(requestEnvironment, source, ['bool'], requireBoolean);
}

export function compileInvariant(source: string): Condition<boolean> {
  return compile(invariantEnvironment, source, ['bool'], requireBoolean);
}

export function compileSum(source: string): Condition<number> {
  return compile(requestEnvironment, source, ['int', 'double'], requireNumber);
}

function compile<T>(
  environment: Environment,
  source: string,
  types: readonly string[],
  require: (value: unknown) => T,
): Condition<T> {
  const expression = environment.parse(source);
  const nodes = [...descendants(expression.ast)];
  nodes.forEach(makeMatchLinear);
  const { error, type = '' } = expression.check();
  if (error) throw error;
  if (type !== 'dyn' && !types.includes(type)) {
    throw new Error(`this gives ${type}, where ${types.join(' or ')} is needed`);
  }
  const fields = requestFieldsRead(nodes);
  return {
    readsBody: fields === 'any' || fields.includes('body'),
    readsQuery: fields === 'any' || fields.includes('query'),
    loops: nodes.some(isLoop) && nodes.some(isCallersInput),
    evaluate: (facts) => require(expression(facts)),
  };
}

function* descendants(value: unknown): Generator<ASTNode> {
  if (Array.isArray(value)) {
    for (const item of value) yield* descendants(item);
  } else if (typeof value === 'object' && value !== null && 'op' in value) {
    yield value as ASTNode;
    yield* descendants((value as ASTNode).args);
  }
}

function isLoop(node: ASTNode): boolean {
  return (
    node.op === 'rcall' && ['all', 'exists', 'exists_one', 'filter', 'map'].includes(node.args[0])
  );
}

function isCallersInput(node: ASTNode): boolean {
  return node.op === 'id' && ['request', 'resource', 'before', 'after'].includes(node.args);
}

/** The library's `matches` backtracks and cannot be replaced, so calls are pointed at RE2. */
function makeMatchLinear(node: ASTNode): void {
  if (node.op !== 'rcall' || node.args[0] !== 'matches') return;
  const [pattern] = node.args[2];
  if (pattern?.op !== 'value' || typeof pattern.args !== 'string') {
    throw new Error('matches() takes a pattern that is written out as a string');
  }
  patterns.set(pattern.args, RE2JS.compile(pattern.args));
  node.args[0] = 'matchesLinearly';
}

function requestFieldsRead(nodes: readonly ASTNode[]): string[] | 'any' {
  const isRequest = (node: ASTNode): boolean => node.op === 'id' && node.args === 'request';
  const fields = nodes.flatMap((node) =>
    node.op === '.' && isRequest(node.args[0]) ? [node.args[1]] : [],
  );
  return fields.length === nodes.filter(isRequest).length ? fields : 'any';
}
