import type { Realm, Snapshot } from '../../core/config/snapshot.ts';
import { AUTHZ_FILTER, type RouteClaim } from '../../core/envoy/contract.ts';
import { READ_METHODS } from '../../core/request/intent.ts';
import { NOWHERE, realmClusterName } from './clusters.ts';
import { COMMIT_FILTER, DISPATCH_FILTER } from './filters.ts';
import { seconds, typed, type Config } from './values.ts';

const DISABLED = {
  '@type': 'type.googleapis.com/envoy.config.route.v3.FilterConfig',
  disabled: true,
};

/** No path decides anything here: the gates read paths themselves. */
export function routeConfig({ realms, ingress }: Snapshot): Config {
  return {
    virtual_hosts: [
      ...realms.map((realm) => ({
        name: realmClusterName(realm),
        domains: realm.hosts,
        routes: routes(realm, ingress.maxBodyBytes),
      })),
      // A request without a route would skip authz.
      { name: 'other', domains: ['*'], routes: routes(undefined, ingress.maxBodyBytes) },
    ],
  };
}

function routes(realm: Realm | undefined, maxBodyBytes: number): Config[] {
  const forward = realm
    ? { cluster: realmClusterName(realm), timeout: seconds(realm.routeTimeout) }
    : { cluster: NOWHERE };
  const claim = (route: RouteClaim['route'], settings: Config = {}): Config => {
    const context: RouteClaim = {
      route,
      realm: realm?.name ?? '',
      upstream: realm?.upstream ?? '',
    };
    return {
      [AUTHZ_FILTER]: typed('filters.http.ext_authz.v3.ExtAuthzPerRoute', {
        check_settings: { context_extensions: context, ...settings },
      }),
    };
  };
  const isOversized = {
    name: 'content-length',
    range_match: { start: maxBodyBytes + 1, end: '9223372036854775807' },
  };
  const isRead = {
    name: ':method',
    string_match: { safe_regex: { regex: READ_METHODS.join('|') } },
  };
  return [
    {
      // Refused, and recorded, without waiting for the body.
      name: 'oversized',
      match: { prefix: '/', headers: [isOversized] },
      route: { cluster: NOWHERE },
      typed_per_filter_config: claim('oversized', { disable_request_body_buffering: true }),
    },
    {
      name: 'read',
      match: { prefix: '/', headers: [isRead] },
      route: forward,
      typed_per_filter_config: {
        ...claim('read'),
        [COMMIT_FILTER]: DISABLED,
        [DISPATCH_FILTER]: DISABLED,
      },
    },
    {
      name: 'write',
      match: { prefix: '/' },
      route: forward,
      typed_per_filter_config: claim('write'),
    },
    {
      // CONNECT has no path, so it would find no route.
      name: 'connect',
      match: { connect_matcher: {} },
      route: { cluster: NOWHERE },
      typed_per_filter_config: claim('write', { disable_request_body_buffering: true }),
    },
  ];
}
