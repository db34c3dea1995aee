import { canonicalJson } from '../json/canonical-json.ts';
import { isJsonArray, isJsonObject, type Json } from '../json/json.ts';
import { sha256Hex } from '../runtime/digest.ts';

/** The tokens of a JSON pointer. In a pattern, `*` stands for any one token. */
export type Path = readonly string[];

function members(value: Json | undefined): Map<string, Json> {
  return new Map(isJsonObject(value) || isJsonArray(value) ? Object.entries(value) : []);
}

function shapeOf(value: Json | undefined): 'object' | 'array' | 'scalar' | 'absent' {
  if (value === undefined) return 'absent';
  return isJsonObject(value) ? 'object' : isJsonArray(value) ? 'array' : 'scalar';
}

/** The deepest places at which two values differ. */
export function changedPaths(
  before: Json | undefined,
  after: Json | undefined,
  path: Path = [],
): Path[] {
  if (before === after) return [];
  const shapes = new Set([shapeOf(before), shapeOf(after)]);
  const addedOrRemoved = shapes.delete('absent');
  if (shapes.size !== 1 || shapes.has('scalar')) {
    return !addedOrRemoved && canonicalJson(before) === canonicalJson(after) ? [] : [path];
  }
  const [old, now] = [members(before), members(after)];
  const keys = new Set([...old.keys(), ...now.keys()]);
  if (keys.size === 0 && addedOrRemoved) return [path];
  return [...keys].flatMap((key) => changedPaths(old.get(key), now.get(key), [...path, key]));
}

/** Whether some pattern names this place, or one above it. */
export function isCovered(path: Path, patterns: readonly Path[]): boolean {
  return patterns.some(
    (pattern) =>
      pattern.length <= path.length &&
      pattern.every((token, at) => token === '*' || token === path[at]),
  );
}

export function toPointer(path: Path): string {
  return path.map((token) => `/${token.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/** Tells states of a resource apart, but for the places that change by themselves. */
export function stateDigest(state: Json, ignore: readonly Path[], salt: string): string {
  const steady = (value: Json, path: Path): Json => {
    const kept = [...members(value)]
      .filter(([key]) => !isCovered([...path, key], ignore))
      .map(([key, member]) => [key, steady(member, [...path, key])] as const);
    if (isJsonArray(value)) return kept.map(([, member]) => member);
    return isJsonObject(value) ? Object.fromEntries(kept) : value;
  };
  return sha256Hex(salt, canonicalJson(steady(state, [])));
}
