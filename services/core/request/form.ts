// A form as JSON: brackets nest, and types come from the resource's schema.
import {
  ARRAY_INDEX,
  childOf,
  isJsonArray,
  memberOf,
  pointerTokens,
  type Json,
} from '../json/json.ts';
import { MAX_DEPTH } from '../json/strict-json.ts';
import { parsePairs } from './target.ts';

/**
 * Without what would let the same bytes pass for JSON, which many servers try first, and without the
 * space and dot that PHP reads as an underscore.
 */
const NAME = /^([\w$@:-]+)((?:\[[^[\]\p{Cc}]+\])*)(\[\])?$/u;
const SPELLINGS = {
  integer: /^-?(0|[1-9]\d*)$/,
  number: /^-?(0|[1-9]\d*)(\.\d+)?$/,
  boolean: /^(true|false)$/,
};
/** Many servers drop the rest without a word. */
const MAX_FIELDS = 1000;
/** A schema may refer to itself. */
const MAX_ALTERNATIVES = 64;

type Field = string | string[] | Map<string, Field>;

/** Throws on a form that parsers read in different ways. */
export function formAsJson(bytes: Buffer, schema: Json): string {
  const text = bytes.toString('latin1');
  if (!/^[!-~]*$/.test(text)) throw new SyntaxError('it has a byte that is not percent-encoded');
  const form = new Map<string, Field>();
  if (text.split('&', MAX_FIELDS + 1).length > MAX_FIELDS)
    throw new SyntaxError(`it has over ${MAX_FIELDS} fields`);
  for (const [name, value] of parsePairs(text)) add(form, name, value);

  const write = (field: Field, schemas: Json[]): string => {
    const types = schemas.flatMap((each) => memberOf(each, 'type') ?? []);
    if (typeof field === 'string') {
      const isLiteral = Object.entries(SPELLINGS).some(
        ([type, spelling]) => types.includes(type) && spelling.test(field),
      );
      return isLiteral ? field : JSON.stringify(field);
    }
    const below = (pick: (each: Json) => Json | undefined): Json[] =>
      alternatives(schema, schemas.map(pick));
    const items = Array.isArray(field)
      ? field
      : types.includes('object')
        ? undefined
        : asList(field);
    if (items) {
      const ofItems = below((each) => memberOf(each, 'items'));
      return `[${items.map((item) => write(item, ofItems)).join(',')}]`;
    }
    const members = [...(field as Map<string, Field>)].map(([key, member]) => {
      const ofMember = below(
        (each) =>
          memberOf(memberOf(each, 'properties'), key) ?? memberOf(each, 'additionalProperties'),
      );
      return `${JSON.stringify(key)}:${write(member, ofMember)}`;
    });
    return `{${members.join(',')}}`;
  };
  return write(form, [...alternatives(schema, [schema]), { type: 'object' }]);
}

function add(form: Map<string, Field>, name: string, value: string): void {
  const [, first, brackets = '', isList] = NAME.exec(name) ?? [];
  if (first === undefined) throw new SyntaxError('a name is not of the form a, a[b] or a[]');
  const keys = [first, ...(brackets ? brackets.slice(1, -1).split('][') : [])];
  if (keys.length >= MAX_DEPTH) throw new SyntaxError(`it nests past ${MAX_DEPTH} levels`);
  // Some parsers take a[01] for a[1].
  if (keys.some((key) => /^[+-]?\d+$/.test(key) && !ARRAY_INDEX.test(key)))
    throw new SyntaxError('an index has a sign or a leading zero');
  const last = keys.pop() as string;
  const parent = keys.reduce<Field>(
    (field, key) =>
      field instanceof Map
        ? (field.get(key) ?? (field.set(key, new Map()).get(key) as Field))
        : field,
    form,
  );
  const earlier = parent instanceof Map ? parent.get(last) : parent;
  if (parent instanceof Map && earlier === undefined) parent.set(last, isList ? [value] : value);
  else if (parent instanceof Map && isList && Array.isArray(earlier)) earlier.push(value);
  else throw new SyntaxError('a field is given twice');
}

/** Nothing if it has no index for a key. Servers differ on a list with gaps, or out of order. */
function asList(field: Map<string, Field>): Field[] | undefined {
  const keys = [...field.keys()];
  if (keys.every((key, at) => key === String(at))) return [...field.values()];
  if (keys.some((key) => ARRAY_INDEX.test(key)))
    throw new SyntaxError('the indexes of a list are not 0, 1, 2 and so on');
  return undefined;
}

/** These schemas, and all that they combine or refer to. */
function alternatives(root: Json, schemas: readonly (Json | undefined)[]): Json[] {
  const found = new Set(schemas.filter((each) => each !== undefined));
  for (const schema of found) {
    if (found.size > MAX_ALTERNATIVES) break;
    const ref = memberOf(schema, '$ref');
    if (typeof ref === 'string' && ref.startsWith('#'))
      found.add(pointerTokens(ref.slice(1))?.reduce<Json | undefined>(childOf, root) ?? null);
    for (const list of ['allOf', 'anyOf', 'oneOf'].map((name) => memberOf(schema, name)))
      if (isJsonArray(list)) for (const each of list) found.add(each);
  }
  return [...found];
}
