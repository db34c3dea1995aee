import { isJsonObject } from '../core/json/json.ts';
import { mediaTypeOf } from '../core/request/body.ts';
import type { Intent } from '../core/request/intent.ts';

/** PHP reads the dot as an underscore, and some parsers drop the brackets. */
const OVERRIDE = /^[\s[]*[_.]method\]?$/;
const OVERRIDE_PART = /^content-disposition:.*[;\s]name\*?=(utf-8)?["'\\]{0,2}[_.]method\b/im;

/** Frameworks that honour a `_method` field would run another method than the one that was judged. */
export function overridesMethod(intent: Intent): boolean {
  const { method, headers, body } = intent.request;
  if (intent.query && formOverrides(intent.query)) return true;
  if (method !== 'POST') return false;
  const parsed = intent.body();
  if (parsed.kind === 'json')
    return isJsonObject(parsed.value) && Object.hasOwn(parsed.value, '_method');
  const type = mediaTypeOf(headers);
  if (type.includes('json')) return body.includes('"_method"');
  if (type.startsWith('multipart/')) return OVERRIDE_PART.test(body.toString('latin1'));
  // A body without a type is a form to some.
  const isForm = type === '' || type.startsWith('application/x-www-form-urlencoded');
  return isForm && formOverrides(body.toString('latin1'));
}

function formOverrides(form: string): boolean {
  return [...new URLSearchParams(form.replaceAll(';', '&')).keys()].some((name) =>
    OVERRIDE.test(name),
  );
}
