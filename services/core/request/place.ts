import { isDeepStrictEqual } from 'node:util';
import type { Realm, Resource } from '../config/snapshot.ts';
import { Refusal } from '../problems/refusal.ts';
import { joinSegments } from './routes.ts';
import type { Segment } from './target.ts';

/** Where in a realm a path leads. */
export interface Place {
  readonly resource: Resource;
  readonly params: ReadonlyMap<string, string>;
  /** As that of a collection or an action does, to which a POST adds something new. */
  readonly pathEndsInLiteral: boolean;
  /** Decoded, so that no other spelling escapes a condition. */
  readonly path: string;
}

export function hasEncodedSlash(segments: readonly Segment[]): boolean {
  return segments.some(({ text }) => text.includes('/'));
}

/** The one spelling of a name, for an upstream that ignores case. */
export function spelled({ caseInsensitive }: Resource, text: string): string {
  return caseInsensitive ? text.toUpperCase().toLowerCase() : text;
}

/** Nothing if no resource is declared there. */
export function findPlace({ routes }: Realm, segments: readonly Segment[]): Place | undefined {
  const match = routes.match(segments);
  if (hasEncodedSlash(segments)) {
    // An upstream that decodes before it routes must not arrive at another resource.
    const decoded = segments.flatMap(({ raw, text }) =>
      text.includes('/')
        ? text.split('/').map((part) => ({ raw: part, text: part }))
        : [{ raw, text }],
    );
    const other = routes.match(decoded) ?? match;
    const isSame = other?.value === match?.value && isDeepStrictEqual(other?.params, match?.params);
    if (!match?.value.encodedSlashes || !isSame) throw new Refusal('path-ambiguous');
  }
  if (!match) return undefined;

  const { value: resource, endsInLiteral } = match;
  const spell = (text: string): string => spelled(resource, text);
  const params = resource.caseInsensitive
    ? new Map([...match.params].map(([name, value]) => [name, spell(value)]))
    : match.params;
  for (const [name, value] of params)
    if (resource.params.get(name)?.(value) === false) return undefined;
  return {
    resource,
    params,
    pathEndsInLiteral: endsInLiteral,
    path: spell(`/${joinSegments(segments)}`),
  };
}
