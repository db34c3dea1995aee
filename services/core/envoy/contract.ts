import type { Realm, Snapshot } from '../config/snapshot.ts';

/** What each of Envoy's routes says of itself to authz, in `context_extensions`. */
export interface RouteClaim {
  /** A `write` route has ext_proc behind it. An `oversized` one did not read the body. */
  readonly route: 'read' | 'write' | 'oversized';
  readonly realm: string;
  /** The realm's `link`. */
  readonly upstream: string;
}

/** Where Envoy keeps authz's metadata for the rest of the request. */
export const AUTHZ_FILTER = 'envoy.filters.http.ext_authz';

export const COMMIT_FILTER = 'envoy.filters.http.ext_proc';

/** The metadata without which Envoy forwards no write. Beside it commit puts `outcomeId`. */
export const DISPATCH_MARK = { namespace: 'norngate', key: 'dispatch', value: 'yes' };

/** Takes the place of the route's timeout. */
export const TIMEOUT_HEADER = 'x-envoy-upstream-rq-timeout-ms';

/** Marks commit's answers, so that Envoy's mappers leave them as they are. */
export const OUR_REPLY = 'norngate';

/** How often Envoy asks each gate whether it serves. */
export const HEALTH_CHECK_MS = 250;

/** What G0 takes. Envoy takes more, since it counts the headers that authz adds too. */
export const HEADER_LIMITS = { count: 100, kibibytes: 60 };

/** A certificate is verified when a connection is made, so none is used for longer than this. */
export const CONNECTION_AGE_MS = 60_000;

export type RealmView = Pick<
  Realm,
  'name' | 'hosts' | 'upstream' | 'tls' | 'link' | 'routeTimeout' | 'rewriteLinks'
> & { readonly longestStreamMs: number };

/** All of a configuration that Envoy's is rendered from. */
export interface EnvoyView {
  readonly timeouts: Snapshot['timeouts'];
  readonly maxBodyBytes: number;
  readonly realms: readonly RealmView[];
}

export function envoyView({ timeouts, ingress, realms }: Snapshot): EnvoyView {
  return {
    timeouts,
    maxBodyBytes: ingress.maxBodyBytes,
    realms: realms.map(
      ({ name, hosts, upstream, tls, link, routeTimeout, rewriteLinks, resources }) => ({
        name,
        hosts,
        upstream,
        tls,
        link,
        routeTimeout,
        rewriteLinks,
        longestStreamMs: resources.reduce(
          (ms, { stream }) => Math.max(ms, stream?.maxDuration ?? 0),
          0,
        ),
      }),
    ),
  };
}
