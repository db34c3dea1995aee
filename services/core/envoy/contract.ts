/** What each of Envoy's routes says of itself to authz, in `context_extensions`. */
export interface RouteClaim {
  /** A `write` route has ext_proc behind it. An `oversized` one did not read the body. */
  readonly route: 'read' | 'write' | 'oversized';
  readonly realm: string;
  readonly upstream: string;
}

/** Where Envoy keeps authz's metadata for the rest of the request. */
export const AUTHZ_FILTER = 'envoy.filters.http.ext_authz';

/** Marks commit's answers, so that Envoy's mappers leave them as they are. */
export const OUR_REPLY = 'norngate';

/** How often Envoy asks each gate whether it serves. */
export const HEALTH_CHECK_MS = 250;
