import { isJsonObject } from '../json/json.ts';
import { FORM, isJsonType, mediaTypeOf } from '../request/body.ts';
import type { Intent } from '../request/intent.ts';

/** PHP reads the dot as an underscore and stops at a NUL. Some parsers drop brackets or case. */
const OVERRIDE = /^[\s[]*[_.]method([[\]\0]|$)/i;
const OVERRIDE_KEY = /^_method$/i;
const OVERRIDE_STRING = /"_method"/i;
const OVERRIDE_PART = /^content-disposition:.*[;\s]name\*?=(utf-8)?["'\\]{0,2}[_.]method\b/im;

/** Frameworks that honour a `_method` field would run another method than the one that was judged. */
export function overridesMethod(intent: Intent): boolean {
  const { method, headers, body } = intent.request;
  if (intent.query && formOverrides(intent.query)) return true;
  if (method !== 'POST') return false;
  // A form or YAML is parsed only where something rests on it.
  const parsed = isJsonType(headers) ? intent.body() : undefined;
  if (parsed?.kind === 'json')
    return (
      isJsonObject(parsed.value) && Object.keys(parsed.value).some((key) => OVERRIDE_KEY.test(key))
    );
  // Some frameworks look for "json" anywhere in the header, its parameters too.
  const mayBeJson = /json/i.test(headers.get('content-type') ?? '');
  if (mayBeJson && OVERRIDE_STRING.test(unescapeAscii(body.toString('latin1')))) return true;
  const type = mediaTypeOf(headers);
  if (type.startsWith('multipart/')) return OVERRIDE_PART.test(unfold(body.toString('latin1')));
  // A body without a type is a form to some.
  const isForm = type === '' || type.startsWith(FORM);
  return isForm && formOverrides(body.toString('latin1'));
}

function formOverrides(form: string): boolean {
  return [...new URLSearchParams(form.replaceAll(';', '&')).keys()].some((name) =>
    OVERRIDE.test(name),
  );
}

/** Only the escapes that can spell a letter or the underscore. */
function unescapeAscii(json: string): string {
  return json.replaceAll(/\\u00([4-7][\da-f])/gi, (_escape, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
}

/** A part's header may go on in the next line. */
function unfold(text: string): string {
  return text.replaceAll(/\r?\n(?=[ \t])/g, '');
}
