// A resource's `redact`: fields that nothing stored may hold.
import { canonicalJson } from '../json/canonical-json.ts';
import { isJsonArray, isJsonObject, type Json } from '../json/json.ts';
import { foldCase, readStrictJson } from '../json/strict-json.ts';
import type { Patterns } from '../rehearsal/changes.ts';
import type { Answer } from './answer.ts';
import { mediaTypeOf, readBody } from './body.ts';
import type { Resource } from '../config/snapshot.ts';
import type { GatedRequest } from './intent.ts';
import { WITHHELD } from './withhold.ts';

/** A JSON Patch names its fields in values, so all that it would set goes. */
const OF_JSON_PATCH: Patterns = [['*', 'value']];

/** Gives the very same value if it has no such field. A key counts in any case, as some upstreams take it. */
export function redacted(value: Json, patterns: Patterns): Json {
  if (patterns.some((tokens) => tokens.length === 0)) return WITHHELD;
  if (patterns.length === 0 || !(isJsonArray(value) || isJsonObject(value))) return value;
  let isChanged = false;
  const members = Object.entries(value).map(([key, member]) => {
    const below = patterns.filter(
      ([first = '']) => first === '*' || foldCase(first) === foldCase(key),
    );
    const kept = redacted(
      member,
      below.map((tokens) => tokens.slice(1)),
    );
    isChanged ||= kept !== member;
    return [key, kept] as const;
  });
  if (!isChanged) return value;
  return isJsonArray(value) ? members.map(([, member]) => member) : Object.fromEntries(members);
}

/** As JSON. Nothing if the body may be kept as it is. One that cannot be read goes whole. */
export function redactedBody(
  request: GatedRequest,
  { redact, schema }: Resource,
): Buffer | undefined {
  if (redact.length === 0 || request.body.length === 0) return undefined;
  let value: Json = WITHHELD;
  try {
    const body = readBody(request, schema?.source);
    if (body.kind === 'json') {
      const isPatch = mediaTypeOf(request.headers) === 'application/json-patch+json';
      value = redacted(body.value, isPatch ? OF_JSON_PATCH : redact);
      if (value === body.value) return undefined;
    }
  } catch {
    // G0 refuses it.
  }
  return Buffer.from(canonicalJson(value));
}

/** Nothing if it cannot be read, and so cannot be stored. */
export function redactedAnswer(answer: Answer, patterns: Patterns): Answer | undefined {
  if (patterns.length === 0 || answer.body.length === 0) return answer;
  try {
    const { value } = readStrictJson(answer.body);
    const kept = redacted(value, patterns);
    return kept === value ? answer : { ...answer, body: Buffer.from(canonicalJson(kept)) };
  } catch {
    return undefined;
  }
}
