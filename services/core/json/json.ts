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
