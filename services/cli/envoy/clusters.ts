import { isIP } from 'node:net';
import {
  CONNECTION_AGE_MS,
  HEALTH_CHECK_MS,
  type EnvoyView,
  type RealmView,
} from '../../core/envoy/contract.ts';
import type { Placement } from './placement.ts';
import { gatesTls, upstreamTls } from './tls.ts';
import { seconds, socketAddress, typed, type Address, type Config } from './values.ts';

export const AUTHZ_CLUSTER = 'authz';
export const COMMIT_CLUSTER = 'commit';
/** For routes on which nothing may be forwarded. It has no endpoint. */
export const NOWHERE = 'nowhere';

export type Cluster = Config & { readonly name: string };

const MAX_IN_FLIGHT = 65_536;
/**
 * Past it Envoy refuses by itself, which costs an overloaded gate nothing. It is above what a gate
 * holds, so that held requests never close the way for the others.
 */
const MAX_CHECKS_PER_GATE = 6144;

function breakers(limit: number): Config {
  return {
    thresholds: [{ max_connections: limit, max_requests: limit, max_pending_requests: limit }],
  };
}

/** These never change under a running Envoy: that would fail every call in flight on them. */
export function fixedClusters(placement: Placement): Config[] {
  const nowhere = { name: NOWHERE, load_assignment: { cluster_name: NOWHERE } };
  return [gateCluster(AUTHZ_CLUSTER, placement), gateCluster(COMMIT_CLUSTER, placement), nowhere];
}

function gateCluster(name: 'authz' | 'commit', { gates, folder }: Placement): Config {
  const isRemote = 'tls' in gates;
  // One name may stand for any number of replicas.
  const isByName = isRemote && gates[name].some(needsLookup);
  return {
    ...cluster(name, gates[name]),
    ...(isByName && { type: 'STRICT_DNS', dns_lookup_family: 'ALL' }),
    ...(name === 'authz' &&
      !isByName && { circuit_breakers: breakers(MAX_CHECKS_PER_GATE * gates.authz.length) }),
    transport_socket: isRemote ? gatesTls(gates.ids, folder) : undefined,
    ...protocolOptions({
      // Node ends a connection after about 1,000 cancelled calls, and fails those that start then.
      common_http_protocol_options: {
        max_requests_per_connection: 900,
        max_connection_duration: isRemote ? seconds(CONNECTION_AGE_MS) : undefined,
      },
      explicit_http_config: {
        // Frees the callers of a frozen gate long before the call's own timeout would.
        http2_protocol_options: { connection_keepalive: { interval: '1s', timeout: '3s' } },
      },
    }),
    health_checks: [
      {
        grpc_health_check: {},
        timeout: '3s',
        interval: seconds(HEALTH_CHECK_MS),
        no_traffic_interval: seconds(HEALTH_CHECK_MS),
        healthy_threshold: 1,
        unhealthy_threshold: 1,
      },
    ],
    common_lb_config: {
      // Otherwise Envoy would go back to the dead replicas once they are the majority.
      healthy_panic_threshold: { value: 0 },
      // Otherwise a change of health may wait a second behind the one before.
      update_merge_window: '0s',
    },
  };
}

/** By its address, so that a route never leads anywhere but to the upstream that it names to authz. */
export function upstreamClusterName({ link }: RealmView): string {
  return `upstream/${link.replace('http://', '')}`;
}

export function upstreamClusters({ realms }: EnvoyView, placement: Placement): Cluster[] {
  return [
    ...new Map(realms.map((realm) => [realm.link, upstreamCluster(realm, placement)])).values(),
  ];
}

function upstreamCluster(realm: RealmView, { folder }: Placement): Cluster {
  const { protocol, hostname, port } = new URL(realm.upstream);
  const isSecure = protocol === 'https:';
  const address = {
    host: hostname.replaceAll(/[[\]]/g, ''),
    port: Number(port || (isSecure ? 443 : 80)),
  };
  return {
    ...cluster(upstreamClusterName(realm), [address]),
    ...(needsLookup(address) && { type: 'LOGICAL_DNS', dns_lookup_family: 'ALL' }),
    transport_socket: isSecure
      ? upstreamTls(realm, realm.tls?.serverName ?? address.host, folder)
      : undefined,
    ...protocolOptions({
      // Before any common server closes it, which would fail the read that was just put on it.
      common_http_protocol_options: { idle_timeout: '1s' },
      explicit_http_config: { http_protocol_options: {} },
    }),
  };
}

function needsLookup({ host }: Address): boolean {
  return isIP(host) === 0;
}

function cluster(name: string, places: readonly (Address | string)[]): Cluster {
  const addresses = places.map((place) =>
    typeof place === 'string' ? { pipe: { path: place } } : socketAddress(place),
  );
  return {
    name,
    load_assignment: {
      cluster_name: name,
      endpoints: [{ lb_endpoints: addresses.map((address) => ({ endpoint: { address } })) }],
    },
    circuit_breakers: breakers(MAX_IN_FLIGHT),
  };
}

function protocolOptions(options: Config): Config {
  const type = 'upstreams.http.v3.HttpProtocolOptions';
  return {
    typed_extension_protocol_options: { [`envoy.extensions.${type}`]: typed(type, options) },
  };
}
