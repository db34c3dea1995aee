/** A number of 2^53 or more in size, kept as written so that nothing rounds it into a match. */
export class HugeNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toJSON(): string {
    return this.text;
  }
}

export type JsonObject = { readonly [key: string]: Json };
export type Json = null | boolean | number | string | HugeNumber | readonly Json[] | JsonObject;

export function isJsonArray(value: Json | undefined): value is readonly Json[] {
  return Array.isArray(value);
}

export function isJsonObject(value: Json | undefined): value is JsonObject {
  if (typeof value !== 'object' || value === null) return false;
  return !isJsonArray(value) && !(value instanceof HugeNumber);
}

/** Only an object's own members count: a key may be "constructor". */
export function memberOf(value: Json | undefined, key: string): Json | undefined {
  return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

export const ARRAY_INDEX = /^(0|[1-9]\d*)$/;

/** One step of a JSON pointer. */
export function childOf(value: Json | undefined, token: string): Json | undefined {
  return isJsonArray(value) && ARRAY_INDEX.test(token)
    ? value[Number(token)]
    : memberOf(value, token);
}

export function pointerToken(key: string): string {
  return key.replaceAll('~', '~0').replaceAll('/', '~1');
}

/** The tokens of a JSON pointer. Nothing if the text is none. */
export function pointerTokens(text: string): string[] | undefined {
  if (!/^(\/|$)/.test(text) || /~(?![01])/.test(text)) return undefined;
  const tokens = text.split('/').slice(1);
  return tokens.map((token) => token.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function valueAt(state: Json | undefined, pointer: string): Json | undefined {
  return (pointerTokens(pointer) ?? []).reduce(childOf, state);
}
