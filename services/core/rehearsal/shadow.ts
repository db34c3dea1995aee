import type { Sandbox } from '../config/schema.ts';
import { isJsonObject, type Json } from '../json/json.ts';
import { Refusal } from '../problems/refusal.ts';
import { mediaTypeOf } from '../request/body.ts';
import type { Intent } from '../request/intent.ts';

/** The media types whose meaning is plain. A JSON Patch, for one, is not a merge. */
const PLAIN_JSON = ['application/json', 'application/merge-patch+json', 'application/vnd.api+json'];

/** What the write would make of the resource. Null is a resource that does not exist. */
export function shadowOf(intent: Intent, sandbox: Sandbox): (before: Json) => Json {
  const { method, headers } = intent.request;
  if (!sandbox.methods.some((listed) => listed === method)) throw new Refusal('cannot-rehearse');
  if (method === 'DELETE') return () => null;
  const body = intent.body();
  if (body.kind !== 'json' || !PLAIN_JSON.includes(mediaTypeOf(headers)))
    throw new Refusal('cannot-rehearse');
  if (method === 'PUT') return () => body.value;
  if (!isJsonObject(body.value)) throw new Refusal('cannot-rehearse');
  return (before) => mergePatch(before, body.value);
}

/** RFC 7386. */
export function mergePatch(target: Json | undefined, patch: Json): Json {
  if (!isJsonObject(patch)) return patch;
  const merged = new Map(isJsonObject(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}
