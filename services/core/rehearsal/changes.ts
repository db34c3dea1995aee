import type { Sandbox } from '../config/realm-schema.ts';
import { canonicalJson } from '../json/canonical-json.ts';
import { isJsonArray, isJsonObject, type Json } from '../json/json.ts';
import { Refusal } from '../problems/refusal.ts';
import { sha256Hex } from '../runtime/digest.ts';

/** JSON pointers, as their tokens. `*` stands for any one token, and each covers what lies below. */
export type Patterns = readonly (readonly string[])[];

/** Pointers repeat their keys, so a list of them can be far larger than the write. */
const MAX_LISTED_CHARACTERS = 64 * 1024;

function members(value: Json | undefined): Map<string, Json> {
  return new Map(isJsonObject(value) || isJsonArray(value) ? Object.entries(value) : []);
}

function shapeOf(value: Json | undefined): 'object' | 'array' | 'scalar' | 'absent' {
  if (value === undefined) return 'absent';
  return isJsonObject(value) ? 'object' : isJsonArray(value) ? 'array' : 'scalar';
}

function coversAll(patterns: Patterns): boolean {
  return patterns.some((tokens) => tokens.length === 0);
}

function below(patterns: Patterns, key: string): Patterns {
  return patterns
    .filter(([first]) => first === '*' || first === key)
    .map((tokens) => tokens.slice(1));
}

/** The deepest places at which two values differ, but for those that `except` covers. */
export function* differences(
  before: Json | undefined,
  after: Json | undefined,
  except: Patterns,
  pointer = '',
): Generator<string> {
  if (before === after || coversAll(except)) return;
  // Filling in a null is like adding what was absent.
  if (before === null && isJsonObject(after)) before = undefined;
  const shapes = new Set([shapeOf(before), shapeOf(after)]);
  const addedOrRemoved = shapes.delete('absent');
  if (shapes.size !== 1 || shapes.has('scalar')) {
    if (addedOrRemoved || canonicalJson(before) !== canonicalJson(after)) yield pointer;
    return;
  }
  const [old, now] = [members(before), members(after)];
  const keys = new Set([...old.keys(), ...now.keys()]);
  if (keys.size === 0 && addedOrRemoved) yield pointer;
  for (const key of keys) {
    const token = key.replaceAll('~', '~0').replaceAll('/', '~1');
    yield* differences(old.get(key), now.get(key), below(except, key), `${pointer}/${token}`);
  }
}

export function isSame(one: Json | undefined, other: Json | undefined): boolean {
  return differences(one, other, []).next().done === true;
}

/** Here and below, null is a resource that does not exist. */
export function differsOutside(before: Json, after: Json, patterns: Patterns): boolean {
  return !differences(before ?? undefined, after ?? undefined, patterns).next().done;
}

/** A whole resource must say something of the fields that change by themselves, so those are excused. */
export function requireAllowed(
  before: Json,
  after: Json,
  { mayChange, ignore }: Sandbox,
  { isWhole = false } = {},
): void {
  if (mayChange && differsOutside(before, after, isWhole ? [...mayChange, ...ignore] : mayChange))
    throw new Refusal('change-not-allowed');
}

/** Those that change by themselves come last. Too many to list are given as the one pointer to the whole. */
export function changedPointers(before: Json, after: Json, ignore: Patterns): string[] {
  const pointers = new Set<string>();
  let characters = 0;
  for (const except of [ignore, []]) {
    for (const pointer of differences(before ?? undefined, after ?? undefined, except)) {
      if (!pointers.has(pointer)) characters += pointer.length;
      if (characters > MAX_LISTED_CHARACTERS) return [''];
      pointers.add(pointer);
    }
  }
  return [...pointers];
}

/** Tells states of a resource apart, but for the places that change by themselves. */
export function stateDigest(state: Json, ignore: Patterns, salt: string): string {
  return sha256Hex(salt, canonicalJson(without(state, ignore)));
}

function without(value: Json, patterns: Patterns): Json {
  if (patterns.length === 0) return value;
  const kept = [...members(value)]
    .filter(([key]) => !coversAll(below(patterns, key)))
    .map(([key, member]) => [key, without(member, below(patterns, key))] as const);
  if (isJsonArray(value)) return kept.map(([, member]) => member);
  return isJsonObject(value) ? Object.fromEntries(kept) : value;
}
