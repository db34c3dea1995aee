import { readFileSync, statSync } from 'node:fs';
import { parse } from 'yaml';
import {
  childOf,
  isJsonArray,
  isJsonObject,
  pointerTokens,
  type Json,
  type JsonObject,
} from '../../../core/json/json.ts';
import { UsageError } from '../../../core/runtime/usage-error.ts';

/** Several times the largest public documents. */
const MAX_BYTES = 64 * 1024 * 1024;
const MAX_ALIASES = 10_000;
const MAX_HOPS = 32;

export const objectOf = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {});
export const itemsOf = (value: Json | undefined): readonly Json[] =>
  isJsonArray(value) ? value : [];
/** YAML reads `2.0` and `8080` as numbers. */
export const textOf = (value: Json | undefined): string =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : '';

/** Says why something in the document has no place in the configuration. */
export type Note = (reason: string) => void;

/** An OpenAPI 3 or Swagger 2 document. Nothing in it is trusted to have its proper shape. */
export class ApiDocument {
  readonly root: JsonObject;
  readonly isSwagger: boolean;
  /** Places, by the reason for which something there was left out. */
  readonly leftOut = new Map<string, Set<string>>();

  constructor(file: string) {
    this.root = objectOf(read(file));
    this.isSwagger = /^2(\.|$)/.test(textOf(this.root.swagger));
    if (!this.isSwagger && !/^3(\.|$)/.test(textOf(this.root.openapi)))
      throw new UsageError(
        `${file} is no OpenAPI document: it needs "openapi: 3.x" or "swagger: 2.0" at its top level.`,
      );
  }

  at(place: string): Note {
    return (reason) => this.leftOut.set(reason, (this.leftOut.get(reason) ?? new Set()).add(place));
  }

  /** Follows `$ref` within the document. Another file's address may hold a credential, so it is not even quoted. */
  resolve(value: Json | undefined, note: Note): JsonObject | undefined {
    let found = objectOf(value);
    for (let hops = 0; typeof found.$ref === 'string'; hops++) {
      if (!found.$ref.startsWith('#')) {
        note('A $ref to another file or host is not followed. Bundle the document into one file');
        return undefined;
      }
      const target = tokensOf(found.$ref)?.reduce<Json | undefined>(childOf, this.root);
      if (target === undefined || hops === MAX_HOPS) {
        note('A $ref leads nowhere');
        return undefined;
      }
      found = objectOf(target);
    }
    return found;
  }
}

function tokensOf(reference: string): string[] | undefined {
  try {
    return pointerTokens(decodeURIComponent(reference.slice(1)));
  } catch {
    return undefined;
  }
}

function read(file: string): Json {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory())
    throw new UsageError(`${file}: no such file. Save the document, and name that file.`);
  if (stats.size > MAX_BYTES) throw new UsageError(`${file} is over ${MAX_BYTES / 2 ** 20} MiB.`);
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
    return parseText(text);
  } catch (error) {
    // The lines after the first quote the document.
    const cause = (error as Error).message.replace(/:?\n[^]*/, '');
    throw new UsageError(`${file} is neither JSON nor YAML in UTF-8: ${cause}`);
  }
}

/** JSON is YAML too, but its own parser is a hundred times as fast. */
function parseText(text: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch {
    const options = { merge: true, maxAliasCount: MAX_ALIASES, logLevel: 'error' } as const;
    return parse(text.replaceAll(/\r\n?/g, '\n'), options) as Json;
  }
}
