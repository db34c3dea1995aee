// Turns a parsed expression into closures. The library parses and checks types, but its evaluator
// rounds integers, backtracks in patterns and drops map keys, and those parts cannot be replaced.
import type { ASTNode } from '@marcbachmann/cel-js';
import { suggestion } from '../../config/suggestion.ts';
import { call, FUNCTIONS, matcherOf, OPERATORS } from './functions.ts';
import { compare, equals, lookUp, truth, typeOf, typeValue, type Overloads } from './values.ts';

/** The values of a condition's variables. */
export type Facts = Readonly<Record<string, unknown>>;

/** `items` holds the current item of each loop around the node, the outermost first. */
export type Step = (facts: Facts, items: unknown[]) => unknown;

/** A variable's type, or the types of its fields. */
export type Variables = Readonly<Record<string, string | Readonly<Record<string, string>>>>;

export interface Scope {
  readonly variables: Variables;
  readonly loopVariables: readonly string[];
  /** Gathers what the expression names: `variable`, or `variable.field`. */
  readonly reads: Set<string>;
  readonly loops: Set<ASTNode>;
}

const TYPES = ['bool', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type'];
const LOOPS = ['all', 'exists', 'exists_one', 'filter', 'map'];

const RELATIONS = {
  '==': equals,
  '!=': (left, right) => !equals(left, right),
  '<': (left, right) => compare(left, right) < 0,
  '<=': (left, right) => compare(left, right) <= 0,
  '>': (left, right) => compare(left, right) > 0,
  '>=': (left, right) => compare(left, right) >= 0,
  in: (item, within) =>
    Array.isArray(within)
      ? within.some((other) => equals(item, other))
      : lookUp(within, item) !== undefined,
} satisfies Record<string, (left: unknown, right: unknown) => boolean>;

/** Throws on a name that is unknown, and on a feature that is left out. */
export function plan(node: ASTNode, scope: Scope): Step {
  const sub = (child: ASTNode): Step => plan(child, scope);
  switch (node.op) {
    case 'value': {
      const value = node.args;
      if (typeof value === 'object' && value !== null) throw leftOut('a uint or bytes literal');
      return () => value;
    }
    case 'id':
      return planName(node.args, scope);
    case '.':
    case '[]': {
      const [container, key] = planAccess(node.args, scope);
      return (facts, items) => select(container(facts, items), key(facts, items));
    }
    case 'list': {
      const members = node.args.map(sub);
      return (facts, items) => members.map((member) => member(facts, items));
    }
    case 'map': {
      const entries = node.args.map((entry) => entry.map(sub));
      return (facts, items) => mapOf(entries.map((pair) => pair.map((part) => part(facts, items))));
    }
    case '?:': {
      const [test, yes, no] = node.args.map(sub) as [Step, Step, Step];
      return (facts, items) => (truth(test(facts, items)) ? yes : no)(facts, items);
    }
    case '!_': {
      const operand = sub(node.args);
      return (facts, items) => !truth(operand(facts, items));
    }
    case '&&':
    case '||': {
      const [operands, decisive] = [node.args.map(sub), node.op === '||'];
      return (facts, items) => settle(operands, decisive, (step) => truth(step(facts, items)));
    }
    case '-_':
      return planOverloads('-', OPERATORS[node.op], [sub(node.args)]);
    case '+':
    case '-':
    case '*':
    case '/':
    case '%':
      return planOverloads(node.op, OPERATORS[node.op], node.args.map(sub));
    case 'call':
      return planCall(node.args[0], node.args[1], scope);
    case 'rcall': {
      const [name, receiver, args] = node.args;
      if (!LOOPS.includes(name)) return planCall(name, [receiver, ...args], scope);
      scope.loops.add(node);
      return planLoop(name, sub(receiver), args, scope);
    }
    case '.?':
    case '[?]':
      throw leftOut('an optional value');
    default: {
      requireGrouping(node.op, ...node.args);
      const [holds, left, right] = [RELATIONS[node.op], sub(node.args[0]), sub(node.args[1])];
      return (facts, items) => holds(left(facts, items), right(facts, items));
    }
  }
}

function leftOut(feature: string): Error {
  return new Error(`${feature} is not supported in conditions`);
}

/** The library reads `a == b < c` as `a == (b < c)`, and CEL as `(a == b) < c`. */
function requireGrouping(operator: string, left: ASTNode, right: ASTNode): void {
  if (!(right.op in RELATIONS)) return;
  const count = (text: string, char: string): number => text.split(char).length;
  const lead = right.input.slice(left.end, (right.args as [ASTNode, ASTNode])[1].start);
  const bare = lead.slice(lead.indexOf(operator), lead.lastIndexOf(right.op));
  if (count(bare, '(') <= count(bare, ')'))
    throw new Error(`put brackets around "${operator}" or "${right.op}", whichever comes first`);
}

function planName(name: string, scope: Scope, field?: string): Step {
  const depth = scope.loopVariables.lastIndexOf(name);
  if (depth !== -1) return (_facts, items) => items[depth];
  if (TYPES.includes(name)) return () => Symbol.for(name);
  if (!Object.hasOwn(scope.variables, name)) {
    const known = [...Object.keys(scope.variables), ...scope.loopVariables];
    throw new Error(`unknown variable "${name}". ${suggestion(name, known)}`);
  }
  // The library does not look inside has(), where a misspelt field would be false for ever.
  const fields = scope.variables[name];
  if (field !== undefined && typeof fields === 'object' && !Object.hasOwn(fields, field))
    throw new Error(`${name} has no field "${field}". ${suggestion(field, Object.keys(fields))}`);
  scope.reads.add(field === undefined ? name : `${name}.${field}`);
  return (facts) => facts[name];
}

function planAccess([container, key]: [ASTNode, ASTNode | string], scope: Scope): [Step, Step] {
  const field = typeof key === 'string' ? key : textOf(key);
  return [
    container.op === 'id' ? planName(container.args, scope, field) : plan(container, scope),
    typeof key === 'string' ? () => key : plan(key, scope),
  ];
}

function textOf(node: ASTNode | undefined): string | undefined {
  return node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
}

function select(container: unknown, key: unknown): unknown {
  const value = lookUp(container, key);
  if (value === undefined) throw new RangeError(`no such key: ${String(key)}`);
  return value;
}

function mapOf(entries: unknown[][]): Map<unknown, unknown> {
  const map = new Map(entries as [unknown, unknown][]);
  if (entries.some(([key]) => !['string', 'int', 'bool'].includes(typeOf(key))))
    throw new TypeError("a map's key must be a string, an int or a bool");
  if (map.size < entries.length) throw new RangeError('a map has the same key twice');
  return map;
}

/** One `decisive` answer outweighs errors among the others, whatever their order. */
function settle<T>(
  members: readonly T[],
  decisive: boolean,
  test: (member: T) => boolean,
): boolean {
  let failure: Error | undefined;
  for (const member of members) {
    try {
      if (test(member) === decisive) return decisive;
    } catch (error) {
      failure ??= error as Error;
    }
  }
  if (failure) throw failure;
  return !decisive;
}

function planOverloads(name: string, overloads: Overloads, args: readonly Step[]): Step {
  return (facts, items) =>
    call(
      name,
      overloads,
      args.map((arg) => arg(facts, items)),
    );
}

function planCall(name: string, args: readonly ASTNode[], scope: Scope): Step {
  const [first] = args;
  if (name === 'has') {
    if (first?.op !== '.') throw new Error('has() takes a field, such as request.body.note');
    const [container, key] = planAccess(first.args, scope);
    return (facts, items) => {
      // Null has no field, so has() also serves for a request without a body.
      const value = container(facts, items);
      return value !== null && lookUp(value, key(facts, items)) !== undefined;
    };
  }
  const steps = args.map((arg) => plan(arg, scope));
  const [operand] = steps;
  if (operand && name === 'dyn') return operand;
  if (operand && name === 'type') return (facts, items) => typeValue(operand(facts, items));
  if (operand && name === 'matches') {
    const pattern = textOf(args[1]);
    if (pattern !== undefined) return planOverloads(name, matcherOf(pattern), [operand]);
    throw new Error('matches() takes a pattern that is written out as a string');
  }

  const overloads = FUNCTIONS.get(name);
  if (!overloads) {
    const known = [...FUNCTIONS.keys(), ...LOOPS, 'has', 'dyn', 'type', 'matches'];
    throw new Error(`unknown function "${name}". ${suggestion(name, known)}`);
  }
  if (!Object.keys(overloads).some((types) => types.split(',').length === args.length))
    throw leftOut(`${name}() with this many arguments`);
  return planOverloads(name, overloads, steps);
}

function planLoop(name: string, range: Step, [variable, ...rest]: ASTNode[], scope: Scope): Step {
  if (variable?.op !== 'id' || rest.length === 0 || rest.length > (name === 'map' ? 2 : 1))
    throw new Error(`write ${name}(x, ...), with one variable`);
  const depth = scope.loopVariables.length;
  const inner = { ...scope, loopVariables: [...scope.loopVariables, variable.args] };
  const [first, second] = rest.map((node) => plan(node, inner)) as [Step, Step?];
  return (facts, items) => {
    const members = membersOf(range(facts, items));
    const at = (item: unknown, step: Step): unknown => {
      items[depth] = item;
      return step(facts, items);
    };
    const test = (item: unknown): boolean => truth(at(item, first));
    if (name === 'all' || name === 'exists') return settle(members, name === 'exists', test);
    if (name === 'exists_one') return members.filter(test).length === 1;
    if (name === 'filter') return members.filter(test);
    return (second ? members.filter(test) : members).map((item) => at(item, second ?? first));
  };
}

function membersOf(range: unknown): unknown[] {
  if (Array.isArray(range)) return range;
  if (range instanceof Map) return [...(range as Map<unknown, unknown>).keys()];
  throw new TypeError(`a loop needs a list or a map, not ${typeOf(range)}`);
}
