// The fields of a body or a query, as they were written.
import { pointerToken } from '../../../../core/json/json.ts';
import type { ShownApproval } from '../../../calls/approvals.ts';

export type Request = ShownApproval['request'];
export type Field = readonly [name: string, value: string];

const FORM = /^\s*application\/x-www-form-urlencoded\s*(;|$)/i;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[{]\s*[\]}]|[[\]{}]|[^\s,:[\]{}]+/g;

/** On one line, so that no text can pass for the next row. */
export function oneLine(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

export function* formFields(text: string): Generator<Field> {
  // Without the "&", a "?" that begins the first name would be dropped.
  for (const [name, value] of new URLSearchParams(`&${text}`))
    yield [name || '(no name)', oneLine(value)];
}

export function isForm({ headers = {} }: Request): boolean {
  return FORM.test(headers['content-type'] ?? '');
}

export function* bodyFields(request: Request): Generator<Field> {
  const { body = '', bodyEncoding } = request;
  const isText = bodyEncoding !== 'base64';
  const hasJson = isText && isJson(body);
  if (hasJson) yield* jsonFields(body);
  // A redacted form is kept as JSON, but a form can also be written so as to pass for JSON.
  if (isForm(request) && (!hasJson || body.includes('=')))
    yield* formFields(isText ? body : fromBase64(body));
}

function fromBase64(text: string): string {
  return new TextDecoder().decode(Uint8Array.from(atob(text), (char) => char.charCodeAt(0)));
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Each innermost value by its pointer. Read from the text, as parsing would round the numbers. */
function* jsonFields(text: string): Generator<Field> {
  const open: { pointer: string; index?: number; key?: string }[] = [];
  for (const [token] of text.matchAll(JSON_TOKEN)) {
    const parent = open.at(-1);
    if (token === '}' || token === ']') {
      open.pop();
    } else if (parent && parent.index === undefined && parent.key === undefined) {
      parent.key = pointerToken(JSON.parse(token) as string);
    } else {
      let pointer = '';
      if (parent) {
        pointer = `${parent.pointer}/${parent.index === undefined ? parent.key : parent.index++}`;
        parent.key = undefined;
      }
      if (token === '{' || token === '[')
        open.push({ pointer, index: token === '[' ? 0 : undefined });
      else yield [pointer, token.startsWith('"') ? JSON.stringify(JSON.parse(token)) : token];
    }
  }
}
