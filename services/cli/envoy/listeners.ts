import { CONNECTION_AGE_MS, HEADER_LIMITS, type EnvoyView } from '../../core/envoy/contract.ts';
import { httpFilters } from './filters.ts';
import type { Listener } from './placement.ts';
import { localReplyConfig } from './replies.ts';
import { routeConfig, ROUTES } from './routes.ts';
import { serverTls } from './tls.ts';
import { extension, fileSource, seconds, socketAddress, type Config } from './values.ts';

const ROOM_FOR_OURS = { count: 12, kibibytes: 20 };

export function renderListener(
  view: EnvoyView,
  listener: Listener,
  folder: string | undefined,
): Config {
  const { tls } = listener;
  const name = tls ? 'https' : 'http';

  const manager = extension(
    'envoy.filters.network.http_connection_manager',
    'filters.network.http_connection_manager.v3.HttpConnectionManager',
    {
      stat_prefix: name,
      use_remote_address: true,
      generate_request_id: false,

      strip_trailing_host_dot: true,
      // G0 must see a path as it was sent, to refuse one with two readings.
      normalize_path: false,
      merge_slashes: false,
      path_with_escaped_slashes_action: 'KEEP_UNCHANGED',
      request_headers_timeout: seconds(view.timeouts.ingress),
      // Above what any configuration allows the gates: without a body, it runs on through them.
      request_timeout: '10000s',

      max_request_headers_kb: HEADER_LIMITS.kibibytes + ROOM_FOR_OURS.kibibytes,
      common_http_protocol_options: {
        max_headers_count: HEADER_LIMITS.count + ROOM_FOR_OURS.count,
        // So that a client shows its renewed SVID before the old one expires.
        max_connection_duration: tls?.ca && seconds(CONNECTION_AGE_MS),
        idle_timeout: tls?.ca && seconds(5 * CONNECTION_AGE_MS),
      },
      // An old HTTP/1.1 connection ends with an answer, never just as a request is put on it.
      http1_safe_max_connection_duration: true,
      http_filters: httpFilters(),
      ...(folder
        ? { rds: { route_config_name: ROUTES, config_source: fileSource(folder, ROUTES) } }
        : { route_config: routeConfig(view) }),
      local_reply_config: localReplyConfig(),
    },
  );
  return {
    name,
    address: socketAddress(listener),
    // A second Envoy on this port must fail, not take half of the traffic.
    enable_reuse_port: false,
    filter_chains: [
      {
        filters: [manager],
        ...(tls && {
          transport_socket: serverTls(tls, folder),
          transport_socket_connect_timeout: seconds(view.timeouts.ingress),
        }),
      },
    ],
  };
}
