import { canonicalJson } from './canonical-json.ts';
import { isJsonArray, isJsonObject, pointerToken, type Json } from './json.ts';

/** JSON pointers, as their tokens. `*` stands for any one token, and each covers what lies below. */
export type Patterns = readonly (readonly string[])[];

export function members(value: Json | undefined): Map<string, Json> {
  return new Map(isJsonObject(value) || isJsonArray(value) ? Object.entries(value) : []);
}

function shapeOf(value: Json | undefined): 'object' | 'array' | 'scalar' | 'absent' {
  if (value === undefined) return 'absent';
  return isJsonObject(value) ? 'object' : isJsonArray(value) ? 'array' : 'scalar';
}

export function coversAll(patterns: Patterns): boolean {
  return patterns.some((tokens) => tokens.length === 0);
}

export function below(patterns: Patterns, key: string): Patterns {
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
    const token = pointerToken(key);
    yield* differences(old.get(key), now.get(key), below(except, key), `${pointer}/${token}`);
  }
}
