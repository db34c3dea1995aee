import { readStrictJson, type StrictJson } from '../json/strict-json.ts';
import { Refusal } from '../problems/refusal.ts';
import type { RequestHeaders } from './headers.ts';

export type Body =
  { readonly kind: 'none' | 'compressed' | 'opaque' } | ({ readonly kind: 'json' } & StrictJson);

const JSON_MEDIA_TYPE = /^application\/([\w.+-]+\+)?json$/;
const OTHER_CHARSET = /charset(?!=("utf-?8"|utf-?8)\s*(;|$))/i;

export function mediaTypeOf(headers: RequestHeaders): string {
  const [type = ''] = (headers.get('content-type') ?? '').split(';', 1);
  return type.trim().toLowerCase();
}

/** Refuses a JSON body that parsers could read in two ways. */
export function readBody(headers: RequestHeaders, bytes: Buffer): Body {
  if (bytes.length === 0) return { kind: 'none' };
  const encoding = headers.get('content-encoding') ?? 'identity';
  if (encoding.toLowerCase() !== 'identity') return { kind: 'compressed' };
  if (!JSON_MEDIA_TYPE.test(mediaTypeOf(headers))) return { kind: 'opaque' };
  if (OTHER_CHARSET.test(headers.get('content-type') ?? ''))
    throw invalid('its charset is not UTF-8');
  try {
    return { kind: 'json', ...readStrictJson(bytes) };
  } catch (error) {
    throw invalid((error as Error).message);
  }
}

function invalid(fault: string): Refusal {
  return new Refusal('body-invalid', {
    detail: `The body is not strict JSON: ${fault}. Correct it.`,
  });
}

/** The stricter test for a body on which a decision rests. */
export function requireInspectable(body: Body): void {
  if (body.kind === 'compressed' || (body.kind === 'json' && body.hasCaseClash)) {
    throw new Refusal('body-ambiguous');
  }
}
