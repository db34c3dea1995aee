// What a record must not hold, because it may be personal and so must be erasable. It travels with
// its entry, and is stored apart and sealed: a line of JSON, and then a body's bytes.
import type { Realm, Snapshot } from '../config/snapshot.ts';
import type { Principal } from '../identity/caller.ts';
import type { Header } from '../request/answer.ts';
import { plainHost, withoutCredentials } from '../request/headers.ts';
import type { GatedRequest } from '../request/intent.ts';
import { findPlace } from '../request/place.ts';
import { redactedBody } from '../request/redact.ts';
import { parseTarget } from '../request/target.ts';
import { WITHHELD, withholdInHeaders, withholdInQuery } from '../request/withhold.ts';
import type { Trail } from './record.ts';

/** A symbol, so that no JSON of a trail or an entry holds a payload. */
export const PAYLOAD = Symbol('payload');

/** All that G1 judged by, but for the configuration. */
export interface RequestPayload extends Omit<GatedRequest, 'headers' | 'body'> {
  readonly v: 1;
  readonly kind: 'request';
  readonly headers: readonly Header[];
  /** The headers and query parameters whose values were left out, as they may be credentials. */
  readonly withheld: readonly string[];
  readonly claims: Principal['claims'];
}

export interface OutcomePayload {
  readonly v: 1;
  readonly kind: 'outcome';
  /** That of the record's digests. */
  readonly salt: string;
  readonly digest: string;
  /** Where the answer is stored. */
  readonly key: string;
}

/** In the place of a request's, so that a plan can count what it cannot judge. */
export const ERASED = { v: 1, kind: 'erased' } as const;

export type Payload = RequestPayload | OutcomePayload | typeof ERASED;

export type StoredPayload = Payload & { readonly body: Buffer };

export interface Attachment {
  readonly encode: () => readonly [line: string, body?: Buffer];
  /** Set once a record has been committed with it. The request's later records go without. */
  isSaved?: true;
}

export function lineOf(payload: Payload): string {
  return `${JSON.stringify(payload)}\n`;
}

/** Nothing for a record that has none. */
export function readPayload(bytes: Buffer | undefined): StoredPayload | undefined {
  if (!bytes?.length) return undefined;
  const bodyAt = bytes.indexOf('\n') + 1;
  return Object.assign(JSON.parse(bytes.toString('utf8', 0, bodyAt)) as Payload, {
    body: bytes.subarray(bodyAt),
  });
}

/** The request's next record takes it along.  */
export function attachRequest(
  trail: Trail,
  request: GatedRequest,
  caller: Principal,
  snapshot: Snapshot,
): void {
  trail.payload_ref = `pay${trail.requestId.slice('req'.length)}`;
  trail[PAYLOAD] = {
    encode() {
      const realm = snapshot.realmsByHost.get(plainHost(request.authority));
      const withheld: string[] = [];
      const headers = withholdInHeaders(
        withoutCredentials(request.headers, realm?.credential?.header),
        withheld,
      );
      const target = withholdInQuery(request.target, withheld);
      const { method, authority, ip, time } = request;
      const redacted = realm && redactedAt(realm, request, caller);
      return [
        lineOf({
          v: 1,
          kind: 'request',
          method,
          authority,
          target,
          headers,
          withheld,
          claims: caller.claims,
          ip,
          time,
          isRedacted: redacted && true,
        }),
        redacted ?? request.body,
      ];
    },
  };
}

/** By the path alone, since a request may be refused before anything else is known of it. */
function redactedAt(realm: Realm, request: GatedRequest, caller: Principal): Buffer | undefined {
  if (request.body.length === 0 || !realm.resources.some(({ redact }) => redact.length > 0))
    return undefined;
  try {
    const place = findPlace(realm, parseTarget(request.target).segments);
    if (place) return redactedBody(request, place.resource, caller);
  } catch {
    // G0 refuses its path.
  }
  // It may have been meant for any of the realm's resources.
  return Buffer.from(JSON.stringify(WITHHELD));
}

/** For a record that must not bring a request's bytes back, or keep them where no erasure finds them. */
export function withoutPayload<T extends Readonly<Trail>>(trail: T): T {
  return {
    ...trail,
    payload_ref: trail[PAYLOAD]?.isSaved ? trail.payload_ref : null,
    [PAYLOAD]: undefined,
  };
}
