// CEL's values: int is bigint, double is number, list is Array, map is Map and a type a symbol.

export class Timestamp {
  /** Since 1970. */
  readonly nanos: bigint;

  constructor(nanos: bigint) {
    // The years 1 to 9999.
    if (nanos < -62_135_596_800_000_000_000n || nanos >= 253_402_300_800_000_000_000n)
      throw new RangeError('the timestamp is out of range');
    this.nanos = nanos;
  }
}

export class Duration {
  readonly nanos: bigint;

  constructor(nanos: bigint) {
    this.nanos = int64(nanos);
  }
}

/** The functions of one name, by the types of their arguments. A receiver is the first of those. */
export type Overloads = Readonly<Record<string, (...args: never[]) => unknown>>;

export function typeOf(value: unknown): string {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'number') return 'double';
  if (typeof value === 'bigint') return 'int';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'symbol') return 'type';
  if (value === null) return 'null_type';
  if (Array.isArray(value)) return 'list';
  if (value instanceof Map) return 'map';
  if (value instanceof Timestamp) return 'timestamp';
  if (value instanceof Duration) return 'duration';
  throw new RangeError('a number is too large to be read exactly');
}

export function typeValue(value: unknown): symbol {
  if (value instanceof Timestamp) return Symbol.for('google.protobuf.Timestamp');
  return Symbol.for(value instanceof Duration ? 'google.protobuf.Duration' : typeOf(value));
}

export function int64(value: bigint): bigint {
  if (BigInt.asIntN(64, value) !== value) throw new RangeError('the result overflows 64 bits');
  return value;
}

/** As a double, in the range where no two integers share one. */
export function exactly(value: number | bigint): number {
  const number = Number(value);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
  throw new RangeError('a number is beyond 2^53, or not finite');
}

function isNumber(value: unknown): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
}

/** Negative, zero or positive. NaN is in no order with anything. */
export function compare(left: unknown, right: unknown): number {
  if (isNumber(left) && isNumber(right)) {
    // So large a double stands for several integers, and this one is among them.
    if (typeof left !== typeof right && Number(left) === Number(right)) exactly(left);
    return left < right ? -1 : left > right ? 1 : left <= right ? 0 : NaN;
  }
  const type = typeOf(left);
  if (type === typeOf(right)) {
    if (type === 'bool') return Number(left) - Number(right);
    // UTF-8 sorts by code point, and JavaScript's strings do not.
    if (type === 'string') return Buffer.from(left as string).compare(Buffer.from(right as string));
    if (type === 'timestamp' || type === 'duration')
      return Number((left as Duration).nanos - (right as Duration).nanos);
  }
  throw new TypeError(`${type} and ${typeOf(right)} have no order`);
}

export function equals(left: unknown, right: unknown): boolean {
  if (isNumber(left) && isNumber(right)) return compare(left, right) === 0;
  if (typeOf(left) !== typeOf(right)) return false;
  if (typeof left !== 'object' || left === null) return left === right;
  if (Array.isArray(left)) {
    const other = right as unknown[];
    return left.length === other.length && left.every((item, at) => equals(item, other[at]));
  }
  if (!(left instanceof Map)) return compare(left, right) === 0;
  const other = right as Map<unknown, unknown>;
  const isShared = ([key, value]: [unknown, unknown]): boolean =>
    other.has(key) && equals(value, other.get(key));
  return left.size === other.size && [...left].every(isShared);
}

/** Undefined where a map has no such key, or a list no such position. */
export function lookUp(container: unknown, key: unknown): unknown {
  // A JSON number is a double, and must still find the key or the position 1.
  const plain = Number.isInteger(key) ? BigInt(exactly(key as number)) : key;
  if (container instanceof Map && typeof key !== 'object') return container.get(plain);
  if (Array.isArray(container) && typeof plain === 'bigint') return container[Number(plain)];
  const part = typeof key === 'string' ? `the field "${key}"` : `an index of type ${typeOf(key)}`;
  throw new TypeError(`${typeOf(container)} cannot have ${part}`);
}

export function truth(value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw new TypeError(`this gives ${typeOf(value)}, where bool is needed`);
}
