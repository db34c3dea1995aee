// Turns a schema of any OpenAPI version into JSON Schema 2020-12 that stands by itself. Whatever
// is left out makes it wider, so that no body which the document allows is refused.
import { RE2JS } from 're2js';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../../core/json/json.ts';
import { itemsOf, objectOf, textOf, type ApiDocument, type Note } from './document.ts';

/** Each is two levels of YAML, of which a configuration has 64. */
const MAX_DEPTH = 12;
const TYPES = ['object', 'array', 'string', 'integer', 'number', 'boolean', 'null'];
const FORMATS = ['date', 'date-time', 'email', 'uuid', 'ipv4', 'ipv6'];
const COUNTS = ['Length', 'Items', 'Properties'].flatMap((noun) => [`min${noun}`, `max${noun}`]);
const BOUNDS = { minimum: 'exclusiveMinimum', maximum: 'exclusiveMaximum' };
const NOT_COPIED = [
  ...'not if contains prefixItems patternProperties propertyNames dependencies'.split(' '),
  ...'dependentRequired dependentSchemas unevaluatedProperties unevaluatedItems'.split(' '),
  '$dynamicRef',
];

type Schema = Record<string, Json>;

class TooLarge extends Error {}

/** As many levels of the schema as fit into `maxParts` subschemas. */
export function convertSchema(
  document: ApiDocument,
  source: Json,
  maxParts: number,
  note: Note,
): JsonObject {
  for (let depth = MAX_DEPTH; ; depth--) {
    const conversion = new Conversion(document, depth === 0 ? Infinity : maxParts);
    try {
      const schema = conversion.convert(source, depth, []);
      conversion.reasons.forEach(note);
      return schema;
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
    }
  }
}

class Conversion {
  readonly reasons = new Set<string>();
  readonly #note: Note = (reason) => this.reasons.add(reason);
  readonly #document: ApiDocument;
  #room: number;

  constructor(document: ApiDocument, maxParts: number) {
    this.#document = document;
    this.#room = maxParts;
  }

  convert(given: Json | undefined, depth: number, around: readonly JsonObject[]): Schema {
    if (--this.#room < 0) throw new TooLarge();
    const target = this.#document.resolve(given, this.#note) ?? {};
    const { $ref, ...beside } = objectOf(given);
    // Of two keywords with one name, either alone is wider than both.
    const source = { ...beside, ...target };
    const schema = { ...typeOf(source, textOf($ref), this.#note), ...this.#values(source) };
    const inner = (child: Json | undefined): Schema =>
      this.convert(child, depth - 1, [...around, target]);
    if (around.includes(target))
      this.#note('A schema that holds itself is checked only down to where it repeats');
    else if (depth > 0) Object.assign(schema, this.#members(source, inner), parts(source, inner));
    else if (source.properties || source.items || source.allOf || source.anyOf || source.oneOf)
      this.#note('The deeper levels of a large schema are not checked');
    for (const keyword of NOT_COPIED)
      if (keyword in source) this.#note(`The schema keyword "${keyword}" is not checked`);
    if (source.oneOf) this.#note('"oneOf" is checked as "anyOf", since its choices often overlap');
    return source.nullable === true || source['x-nullable'] === true ? orNull(schema) : schema;
  }

  #values(source: JsonObject): Schema {
    const schema: Schema = {};
    const copy = (keyword: string, isSound: (value: Json) => boolean, as = keyword): void => {
      const value = source[keyword];
      if (value === undefined) return;
      if (isSound(value)) schema[as] = value;
      else this.#note(`The gate cannot use this schema's "${keyword}"`);
    };
    copy('enum', (value) => itemsOf(value).length > 0 && itemsOf(value).every(isPlain));
    copy('const', isPlain);
    copy('pattern', isLinearPattern);
    // In binary, 19.99 is no multiple of 0.01.
    copy('multipleOf', (value) => isCount(value) && value !== 0);
    for (const keyword of COUNTS) copy(keyword, isCount);
    for (const [bound, exclusive] of Object.entries(BOUNDS)) {
      copy(bound, isExact, source[exclusive] === true ? exclusive : bound);
      if (typeof source[exclusive] !== 'boolean') copy(exclusive, isExact);
    }
    if (source.uniqueItems === true) schema.uniqueItems = true;
    if (FORMATS.includes(textOf(source.format))) schema.format = textOf(source.format);
    return schema;
  }

  #members(source: JsonObject, inner: (child: Json | undefined) => Schema): Schema {
    const schema: Schema = {};
    const properties = objectOf(source.properties);
    // What only the server may set is required of its answers, not of a request.
    const required = itemsOf(source.required)
      .map(textOf)
      .filter((name) => !this.#isReadOnly(source, name));
    const members = Object.entries(properties).map(([name, member]): [string, Schema] => {
      // Swagger 2 cannot say null, and its clients send one for a field that is not set.
      const mayBeNull = this.#document.isSwagger && !required.includes(name);
      return [name, mayBeNull ? orNull(inner(member)) : inner(member)];
    });
    if (members.length > 0) schema.properties = Object.fromEntries(members);
    if (required.length > 0) schema.required = [...new Set(required)];
    const others = source.patternProperties ? undefined : source.additionalProperties;
    if (others === false) schema.additionalProperties = false;
    if (isJsonObject(others)) schema.additionalProperties = inner(others);
    return schema;
  }

  #isReadOnly({ properties, allOf }: JsonObject, name: string): boolean {
    const resolve = (value: Json | undefined): JsonObject =>
      this.#document.resolve(value, this.#note) ?? {};
    return [properties, ...itemsOf(allOf).map((part) => resolve(part).properties)]
      .map((each) => objectOf(each)[name])
      .some((member) => objectOf(member).readOnly === true || resolve(member).readOnly === true);
  }
}

function parts(source: JsonObject, inner: (child: Json | undefined) => Schema): Schema {
  const schema: Schema = {};
  if (isJsonObject(source.items) && !source.prefixItems) schema.items = inner(source.items);
  const [all, choices] = [itemsOf(source.allOf), itemsOf(source.oneOf ?? source.anyOf)];
  if (all.length > 0) schema.allOf = all.map(inner);
  if (choices.length > 0) schema.anyOf = choices.map(inner);
  return schema;
}

function typeOf({ type, format }: JsonObject, reference: string, note: Note): Schema {
  // Kubernetes declares both as text, and takes numbers too.
  if (format === 'int-or-string' || reference.endsWith('.api.resource.Quantity'))
    return { type: ['string', 'number'] };
  if (type === undefined) return {};
  // In a list, YAML reads a bare null as the value, not the name.
  const names = isJsonArray(type) ? type.map((name) => textOf(name ?? 'null')) : [textOf(type)];
  if (names.length > 0 && names.every((name) => TYPES.includes(name)))
    return { type: isJsonArray(type) ? [...new Set(names)] : names.join() };
  note('The gate cannot use this schema\'s "type"');
  return {};
}

function orNull(schema: Schema): Schema {
  if (schema.allOf || schema.anyOf || 'const' in schema)
    return { anyOf: [{ type: 'null' }, schema] };
  const withEntry = (keyword: string, entry: Json): Schema =>
    keyword in schema ? { [keyword]: [...new Set([schema[keyword] as Json, entry].flat())] } : {};
  return { ...schema, ...withEntry('type', 'null'), ...withEntry('enum', null) };
}

/** A configuration refuses a number that would be rounded. */
function isExact(value: Json): boolean {
  return typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
}

function isCount(value: Json): boolean {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

function isPlain(value: Json): boolean {
  return typeof value === 'number' ? isExact(value) : value === null || typeof value !== 'object';
}

function isLinearPattern(value: Json): boolean {
  try {
    return typeof value === 'string' && Boolean(RE2JS.compile(RE2JS.translateRegExp(value)));
  } catch {
    return false;
  }
}
