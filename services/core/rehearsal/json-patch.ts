// RFC 6902, strictly, and without changing its input. Libraries guess where a path is wrong, and
// take a big number or a "constructor" key for something else.
import { z } from 'zod';
import { canonicalJson } from '../json/canonical-json.ts';
import {
  ARRAY_INDEX,
  childOf,
  isJsonArray,
  isJsonObject,
  pointerTokens,
  type Json,
} from '../json/json.ts';
import { foldCase, MAX_DEPTH } from '../json/strict-json.ts';
import { Refusal } from '../problems/refusal.ts';
import { isSame } from './changes.ts';

const MAX_OPERATIONS = 1000;
/** Each copy can double a document's size, and its depth. */
const MAX_COPIED_BYTES = 1024 * 1024;

const pointer = z.string().transform(pointerTokens).pipe(z.array(z.string()).max(MAX_DEPTH));
const value = z.custom<Json>((given) => given !== undefined);
const operations = z.array(
  z.union([
    z.object({ op: z.enum(['add', 'replace', 'test']), path: pointer, value }),
    z.object({ op: z.enum(['move', 'copy']), path: pointer, from: pointer }),
    z.object({ op: z.literal('remove'), path: pointer }),
  ]),
);

export type JsonPatch = z.output<typeof operations>;
type Path = readonly string[];

export function parseJsonPatch(body: Json): JsonPatch {
  const isShort = isJsonArray(body) && body.length <= MAX_OPERATIONS;
  return (isShort ? operations.safeParse(body).data : undefined) ?? cannot();
}

/** The document after each operation. */
export function* patchSteps(document: Json, patch: JsonPatch): Generator<Json> {
  let copiedBytes = 0;
  for (const operation of patch) {
    const { op, path } = operation;
    if ('from' in operation) {
      const { from } = operation;
      const taken = valueAt(document, from);
      copiedBytes += canonicalJson(taken).length;
      const isIntoItself =
        op === 'move' && from.length < path.length && from.every((token, at) => token === path[at]);
      if (
        copiedBytes > MAX_COPIED_BYTES ||
        isIntoItself ||
        path.length + depthOf(taken) > MAX_DEPTH
      )
        cannot();
      document = edit(
        op === 'move' ? edit(document, from, 'remove') : document,
        path,
        'add',
        taken,
      );
    } else if (operation.op === 'test') {
      if (!isSame(valueAt(document, path), operation.value)) cannot();
    } else {
      document = edit(document, path, operation.op, 'value' in operation ? operation.value : null);
    }
    yield document;
  }
}

/** The same refusal for every failure, or it would tell what the resource holds. */
function cannot(): never {
  throw new Refusal('cannot-rehearse');
}

function depthOf(json: Json): number {
  if (!isJsonArray(json) && !isJsonObject(json)) return 0;
  return (
    1 +
    Object.values<Json>(json).reduce<number>(
      (deepest, member) => Math.max(deepest, depthOf(member)),
      0,
    )
  );
}

function valueAt(document: Json, path: Path): Json {
  const found = path.reduce<Json | undefined>(childOf, document);
  return found === undefined ? cannot() : found;
}

function edit(
  parent: Json,
  [token, ...rest]: Path,
  op: 'add' | 'replace' | 'remove',
  given: Json = null,
): Json {
  if (token === undefined) return given;
  if (rest.length > 0)
    return edit(parent, [token], 'replace', edit(valueAt(parent, [token]), rest, op, given));
  if (op !== 'add') valueAt(parent, [token]);
  if (isJsonArray(parent)) {
    const at = token === '-' ? parent.length : ARRAY_INDEX.test(token) ? Number(token) : Infinity;
    if (at > parent.length) cannot();
    return parent.toSpliced(at, op === 'add' ? 0 : 1, ...(op === 'remove' ? [] : [given]));
  }
  if (!isJsonObject(parent)) return cannot();
  const members = new Map(Object.entries(parent));
  // Some upstreams would take "Credit" for the resource's "credit".
  if (!members.has(token) && [...members.keys()].map(foldCase).includes(foldCase(token))) cannot();
  if (op === 'remove') members.delete(token);
  else members.set(token, given);
  return Object.fromEntries(members);
}
