import { isIP } from 'node:net';
import type { Realm } from '../../core/config/snapshot.ts';
import { HEALTH_CHECK_MS } from '../../core/envoy/contract.ts';
import { seconds, socketAddress, typed, type Config } from './values.ts';

export const AUTHZ_CLUSTER = 'authz';
export const COMMIT_CLUSTER = 'commit';
/** For routes on which nothing may be forwarded. It has no endpoint. */
export const NOWHERE = 'nowhere';

/** Above what a gate holds, so that held requests never close the way for the others. */
const MAX_IN_FLIGHT = 65_536;
const BREAKERS = {
  thresholds: [
    {
      max_connections: MAX_IN_FLIGHT,
      max_requests: MAX_IN_FLIGHT,
      max_pending_requests: MAX_IN_FLIGHT,
    },
  ],
};

export function gateCluster(name: string, sockets: readonly string[]): Config {
  return {
    ...cluster(
      name,
      sockets.map((path) => ({ pipe: { path } })),
    ),
    ...protocolOptions({
      // Node ends a connection after about 1,000 cancelled calls, and fails those that start then.
      common_http_protocol_options: { max_requests_per_connection: 900 },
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

export function realmClusterName(realm: Realm): string {
  return `realm/${realm.name}`;
}

export function realmCluster(realm: Realm): Config {
  const { hostname, port } = new URL(realm.upstream);
  const host = hostname.replaceAll(/[[\]]/g, '');
  return {
    ...cluster(realmClusterName(realm), [socketAddress({ host, port: Number(port || 80) })]),
    ...(isIP(host) === 0 && { type: 'LOGICAL_DNS', dns_lookup_family: 'ALL' }),
    ...protocolOptions({
      // Before any common server closes it, which would fail the read that was just put on it.
      common_http_protocol_options: { idle_timeout: '1s' },
      explicit_http_config: { http_protocol_options: {} },
    }),
  };
}

export function nowhereCluster(): Config {
  return { name: NOWHERE, load_assignment: { cluster_name: NOWHERE } };
}

function cluster(name: string, addresses: readonly Config[]): Config {
  return {
    name,
    load_assignment: {
      cluster_name: name,
      endpoints: [{ lb_endpoints: addresses.map((address) => ({ endpoint: { address } })) }],
    },
    circuit_breakers: BREAKERS,
  };
}

function protocolOptions(options: Config): Config {
  const type = 'upstreams.http.v3.HttpProtocolOptions';
  return {
    typed_extension_protocol_options: { [`envoy.extensions.${type}`]: typed(type, options) },
  };
}
