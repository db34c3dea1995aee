import type { Realm, Resource, Snapshot } from '../config/snapshot.ts';
import type { Principal } from '../identity/caller.ts';
import { Refusal } from '../problems/refusal.ts';
import { sha256Hex } from '../runtime/digest.ts';
import type { Action } from './actions.ts';
import type { Header } from './answer.ts';
import { mediaTypeOf, readBody, type Body } from './body.ts';
import { plainHost, type RequestHeaders } from './headers.ts';
import { joinSegments } from './routes.ts';
import { parseTarget } from './target.ts';

/** A request as the caller sent it. */
export interface GatedRequest {
  readonly method: string;
  readonly authority: string;
  /** The path and query, undecoded. */
  readonly target: string;
  readonly headers: RequestHeaders;
  readonly body: Buffer;
  readonly ip: string;
  /** When it is judged, in milliseconds since 1970. */
  readonly time: number;
}

/** What a request means under one snapshot: who would do what to which resource. */
export interface Intent {
  readonly snapshot: Snapshot;
  readonly caller: Principal;
  readonly request: GatedRequest;
  readonly realm: Realm;
  readonly resource: Resource;
  readonly params: ReadonlyMap<string, string>;
  /** The parameters, joined by "/". Empty for a collection. */
  readonly id: string;
  /** As that of a collection or an action does, to which a POST adds something new. */
  readonly pathEndsInLiteral: boolean;
  readonly action: Action;
  /** Decoded, so that no other spelling escapes a condition. */
  readonly path: string;
  readonly query: string;
  /** Do not keep what it gives: parsed, a body can take fifty times its size. */
  readonly body: () => Body;
}

export const READ_METHODS: readonly string[] = ['GET', 'HEAD', 'OPTIONS'];

export function resolveIntent(
  snapshot: Snapshot,
  caller: Principal,
  request: GatedRequest,
): Intent {
  const { segments, query } = parseTarget(request.target);
  const realm = snapshot.realmsByHost.get(plainHost(request.authority));
  if (!realm?.tenants.includes(caller.tenant)) throw new Refusal('unknown-realm');
  const match = realm.routes.match(segments);
  if (!match) throw new Refusal('unknown-resource');
  const { value: resource, params } = match;
  for (const [name, value] of params) {
    if (resource.params.get(name)?.(value) === false) throw new Refusal('unknown-resource');
  }
  const action = resource.actions.get(request.method);
  if (!action) throw new Refusal('method-unsupported');

  return {
    snapshot,
    caller,
    request,
    realm,
    resource,
    params,
    id: [...params.values()].join('/'),
    pathEndsInLiteral: match.endsInLiteral,
    action,
    path: `/${joinSegments(segments)}`,
    query,
    body: () => bodyOf(request),
  };
}

let lastRead: { readonly request: GatedRequest; readonly body: Body } | undefined;

/** Only one body stays parsed, so a request that waits holds no more than its bytes. */
function bodyOf(request: GatedRequest): Body {
  if (lastRead?.request !== request)
    lastRead = { request, body: readBody(request.headers, request.body) };
  return lastRead.body;
}

/** `type:id`, or the type alone for a collection. */
export function resourceName({ resource, id }: Intent): string {
  return id === '' ? resource.type : `${resource.type}:${id}`;
}

/** The headers that change what a request does. */
function boundHeaders({ realm, request: { headers } }: Intent): Header[] {
  const names = ['content-encoding', ...realm.forwardHeaders.toSorted()];
  return [['content-type', mediaTypeOf(headers)], ...present(headers, names)];
}

function present(headers: RequestHeaders, names: readonly string[]): Header[] {
  return names.flatMap((name): Header[] =>
    headers.has(name) ? [[name, headers.get(name) ?? '']] : [],
  );
}

/**
 * What an approver is shown and a grant is bound to. A grant lets bytes go out, so unlike a key it
 * also depends on the host, If-Match and the media type's parameters, such as a multipart boundary.
 */
export function approvedHeaders(intent: Intent): Header[] {
  const { authority, headers } = intent.request;
  const [, ...parameters] = (headers.get('content-type') ?? '')
    .split(';')
    .map((part) => part.trim());
  const telling = parameters.filter((parameter) => !/^charset="?utf-?8"?$/i.test(parameter));
  const contentType = [mediaTypeOf(headers), ...telling].join('; ');
  return [
    ...new Map([
      ['host', plainHost(authority)],
      ...boundHeaders(intent),
      ...present(headers, ['if-match']),
      ['content-type', contentType],
    ]),
  ];
}

/** What makes two requests the same. */
export function requestDigest(intent: Intent): string {
  const { method, target, body } = intent.request;
  return sha256Hex(
    JSON.stringify([intent.caller.tenant, method, intent.realm.name, target, boundHeaders(intent)]),
    body,
  );
}
