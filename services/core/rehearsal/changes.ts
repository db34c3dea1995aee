import type { Sandbox } from '../config/realm-schema.ts';
import { canonicalJson } from '../json/canonical-json.ts';
import { below, coversAll, differences, members, type Patterns } from '../json/differences.ts';
import { isJsonArray, isJsonObject, type Json } from '../json/json.ts';
import { Refusal } from '../problems/refusal.ts';
import { sha256Hex } from '../runtime/digest.ts';

export type { Patterns };

/** Pointers repeat their keys, so a list of them can be far larger than the write. */
const MAX_LISTED_CHARACTERS = 64 * 1024;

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
