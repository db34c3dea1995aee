import { stringify } from 'yaml';
import type { EnvoyView } from '../../core/envoy/contract.ts';
import { fixedClusters, upstreamClusters } from './clusters.ts';
import { renderListener } from './listeners.ts';
import type { Placement } from './placement.ts';
import { tlsSecrets } from './tls.ts';
import { extension, fileSource, type Config } from './values.ts';

const MAX_CONNECTIONS = 50_000;

/** What an Envoy that stands in front of every realm is started with. It holds no secret. */
export function renderGateway(view: EnvoyView, placement: Placement): string {
  const { adminSocket } = placement;
  const bootstrap = {
    ...resources(view, placement),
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

function resources(view: EnvoyView, placement: Placement): Config {
  const { folder, listeners } = placement;
  if (folder) {
    return {
      node: { id: 'norngate', cluster: 'norngate' },
      dynamic_resources: {
        cds_config: fileSource(folder, 'clusters'),
        lds_config: fileSource(folder, 'listeners'),
      },
      static_resources: { clusters: fixedClusters(placement) },
    };
  }
  return {
    static_resources: {
      listeners: listeners.map((listener) => renderListener(view, listener, folder)),
      clusters: [...fixedClusters(placement), ...upstreamClusters(view, placement)],
      secrets: tlsSecrets(view, placement),
    },
  };
}
