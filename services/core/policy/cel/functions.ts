import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { epochSeconds, TIME_FUNCTIONS } from './time.ts';
import { Duration, exactly, int64, Timestamp, typeOf, type Overloads } from './values.ts';

const INTEGER = /^[+-]?\d{1,40}$/;
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const BOOLEAN = /^(1|t|true|True|TRUE|0|f|false|False|FALSE)$/;
const SPACE = /\p{White_Space}/u;

/** JavaScript's own conversions would take "" for 0, and "0x10" for 16. */
function spelled(text: string, form: RegExp, type: string): string {
  if (!form.test(text)) throw new RangeError(`the text cannot be read as ${type}`);
  return text;
}

/** JSON numbers are doubles and literals are integers, but `amount + 1` must work. */
function arithmetic(
  onInts: (left: bigint, right: bigint) => bigint,
  onDoubles: (left: number, right: number) => number,
): Overloads {
  const mixed = (left: number | bigint, right: number | bigint): number =>
    exactly(onDoubles(exactly(left), exactly(right)));
  return {
    'int,int': (left: bigint, right: bigint) => int64(onInts(left, right)),
    'int,double': mixed,
    'double,int': mixed,
    'double,double': (left: number, right: number) => {
      const result = onDoubles(left, right);
      return Number.isFinite(result) ? exactly(result) : result;
    },
  };
}

function codePoints(text: string): string[] {
  return Array.from(text);
}

function substring(text: string, start: number | bigint, end?: number | bigint): string {
  const points = codePoints(text);
  const [from, to] = [BigInt(start), BigInt(end ?? points.length)];
  if (from < 0 || from > to || to > points.length) throw new RangeError('no such substring');
  return points.slice(Number(from), Number(to)).join('');
}

/** JavaScript's own also drops U+FEFF, and keeps U+0085. */
function trim(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && SPACE.test(text.charAt(start))) start++;
  while (start < end && SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

function join(list: unknown[], separator = ''): string {
  if (list.some((item) => typeof item !== 'string')) throw new TypeError('join() needs strings');
  return list.join(separator);
}

const same = (value: unknown): unknown => value;
const later = (left: Duration, right: Duration): Timestamp =>
  new Timestamp(left.nanos + right.nanos);

export const OPERATORS = {
  '+': {
    ...arithmetic(
      (a, b) => a + b,
      (a, b) => a + b,
    ),
    'string,string': (a: string, b: string) => a + b,
    'list,list': (a: unknown[], b: unknown[]) => a.concat(b),
    'timestamp,duration': later,
    'duration,timestamp': later,
    'duration,duration': (a: Duration, b: Duration) => new Duration(a.nanos + b.nanos),
  },
  '-': {
    ...arithmetic(
      (a, b) => a - b,
      (a, b) => a - b,
    ),
    'timestamp,duration': (a: Timestamp, b: Duration) => new Timestamp(a.nanos - b.nanos),
    'timestamp,timestamp': (a: Timestamp, b: Timestamp) => new Duration(a.nanos - b.nanos),
    'duration,duration': (a: Duration, b: Duration) => new Duration(a.nanos - b.nanos),
  },
  '*': arithmetic(
    (a, b) => a * b,
    (a, b) => a * b,
  ),
  '/': arithmetic(
    (a, b) => a / b,
    (a, b) => a / b,
  ),
  '%': arithmetic(
    (a, b) => a % b,
    (a, b) => exactly(a % b),
  ),
  '-_': { int: (a: bigint) => int64(-a), double: (a: number) => -a },
} satisfies Record<string, Overloads>;

/** A name that is not here is refused at load, even if the library's checker knows it. */
export const FUNCTIONS: ReadonlyMap<string, Overloads> = new Map(
  Object.entries<Overloads>({
    ...TIME_FUNCTIONS,
    size: {
      string: (text: string) => BigInt(codePoints(text).length),
      list: (list: unknown[]) => BigInt(list.length),
      map: (map: Map<unknown, unknown>) => BigInt(map.size),
    },
    int: {
      int: int64,
      double: (value: number) => BigInt(Math.trunc(exactly(value))),
      string: (text: string) => int64(BigInt(spelled(text, INTEGER, 'int'))),
      timestamp: epochSeconds,
    },
    double: {
      int: exactly,
      double: same,
      string: (text: string) => exactly(Number(spelled(text, DECIMAL, 'double'))),
    },
    string: {
      string: same,
      int: String,
      bool: String,
      double: (value: number) => String(exactly(value)),
    },
    bool: { bool: same, string: (text: string) => /^[1t]/i.test(spelled(text, BOOLEAN, 'bool')) },
    contains: { 'string,string': (text: string, part: string) => text.includes(part) },
    startsWith: { 'string,string': (text: string, part: string) => text.startsWith(part) },
    endsWith: { 'string,string': (text: string, part: string) => text.endsWith(part) },
    lowerAscii: { string: (text: string) => text.replaceAll(/[A-Z]+/g, (s) => s.toLowerCase()) },
    upperAscii: { string: (text: string) => text.replaceAll(/[a-z]+/g, (s) => s.toUpperCase()) },
    trim: { string: trim },
    substring: Object.fromEntries(
      ['int', 'double', 'int,int', 'int,double', 'double,int', 'double,double'].map((types) => [
        `string,${types}`,
        substring,
      ]),
    ),
    split: {
      'string,string': (text: string, at: string) => (at ? text.split(at) : codePoints(text)),
    },
    join: { list: join, 'list,string': join },
  }),
);

/** Conditions that differ often share a pattern, which costs more to compile than all the rest. */
const patterns = new LRUCache<string, RE2JS>({
  max: 256,
  memoMethod: (source) => RE2JS.compile(source),
});

export function matcherOf(source: string): Overloads {
  const pattern = patterns.memo(source);
  return { string: (text: string) => pattern.matcher(text).find() };
}

export function call(name: string, overloads: Overloads, args: unknown[]): unknown {
  const types = args.map(typeOf).join();
  const overload = overloads[types];
  if (!overload) throw new TypeError(`"${name}" does not take (${types})`);
  return overload(...(args as never[]));
}
