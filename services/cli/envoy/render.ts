import { stringify } from 'yaml';
import type { Snapshot } from '../../core/config/snapshot.ts';
import {
  AUTHZ_CLUSTER,
  COMMIT_CLUSTER,
  gateCluster,
  nowhereCluster,
  realmCluster,
} from './clusters.ts';
import { httpFilters, longestCallsMs } from './filters.ts';
import { localReplyConfig } from './replies.ts';
import { routeConfig } from './routes.ts';
import { extension, seconds, socketAddress, type Address, type Config } from './values.ts';

const MAX_CONNECTIONS = 50_000;

export interface Listener extends Address {
  /** File names. With `ca`, a client's certificate is verified where one is offered. */
  readonly tls?: { readonly cert: string; readonly key: string; readonly ca?: string };
}

export interface Placement {
  readonly listeners: readonly Listener[];
  readonly authzSockets: readonly string[];
  readonly commitSockets: readonly string[];
  readonly adminSocket?: string;
}

/** The whole configuration of an Envoy that stands in front of every realm. It holds no secret. */
export function renderGateway(snapshot: Snapshot, placement: Placement): string {
  const { listeners, authzSockets, commitSockets, adminSocket } = placement;
  const bootstrap = {
    static_resources: {
      listeners: listeners.map((listener) => renderListener(snapshot, listener)),
      clusters: [
        gateCluster(AUTHZ_CLUSTER, authzSockets),
        gateCluster(COMMIT_CLUSTER, commitSockets),
        nowhereCluster(),
        ...snapshot.realms.map(realmCluster),
      ],
    },
    admin: adminSocket && { address: { pipe: { path: adminSocket, mode: 0o600 } } },
    overload_manager: {
      resource_monitors: [
        extension(
          'envoy.resource_monitors.global_downstream_max_connections',
          'resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig',
          { max_active_downstream_connections: MAX_CONNECTIONS },
        ),
      ],
    },
    layered_runtime: {
      layers: [
        {
          name: 'norngate',
          // Without it each write ends in a reset, and Node drops a connection that has many.
          static_layer: { 'envoy.reloadable_features.ext_proc_graceful_grpc_close': true },
        },
      ],
    },
  };
  // Every string is quoted: Envoy would read a realm named "no" or "1e3" as something else.
  const style = {
    aliasDuplicateObjects: false,
    defaultStringType: 'QUOTE_DOUBLE',
    defaultKeyType: 'PLAIN',
    lineWidth: 0,
  } as const;
  return `# Rendered by NornGate. Change its configuration and render again.\n${stringify(bootstrap, style)}`;
}

function renderListener(snapshot: Snapshot, listener: Listener): Config {
  const { tls } = listener;
  const name = tls ? 'https' : 'http';
  const longest = longestCallsMs(snapshot);
  const manager = extension(
    'envoy.filters.network.http_connection_manager',
    'filters.network.http_connection_manager.v3.HttpConnectionManager',
    {
      stat_prefix: name,
      use_remote_address: true,
      generate_request_id: false,
      strip_any_host_port: true,
      strip_trailing_host_dot: true,
      // G0 must see a path as it was sent, to refuse one with two readings.
      normalize_path: false,
      merge_slashes: false,
      path_with_escaped_slashes_action: 'KEEP_UNCHANGED',
      request_headers_timeout: seconds(snapshot.timeouts.ingress),
      request_timeout: seconds(snapshot.timeouts.ingress),
      stream_idle_timeout: seconds(longest.authz + longest.commit + 1000),
      http_filters: httpFilters(snapshot),
      route_config: routeConfig(snapshot),
      local_reply_config: localReplyConfig(),
    },
  );
  return {
    name,
    address: socketAddress(listener),
    // A second Envoy on this port must fail, not take half of the traffic.
    enable_reuse_port: false,
    filter_chains: [
      { filters: [manager], ...(tls && tlsTermination(tls, snapshot.timeouts.ingress)) },
    ],
  };
}

function tlsTermination(
  { cert, key, ca }: NonNullable<Listener['tls']>,
  timeoutMs: number,
): Config {
  return {
    transport_socket_connect_timeout: seconds(timeoutMs),
    transport_socket: extension(
      'envoy.transport_sockets.tls',
      'transport_sockets.tls.v3.DownstreamTlsContext',
      {
        require_client_certificate: false,
        common_tls_context: {
          alpn_protocols: ['h2', 'http/1.1'],
          tls_certificates: [
            { certificate_chain: { filename: cert }, private_key: { filename: key } },
          ],
          validation_context: ca && { trusted_ca: { filename: ca } },
        },
      },
    ),
  };
}
