import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { EnvoyView } from '../../core/envoy/contract.ts';
import { sha256Hex } from '../../core/runtime/digest.ts';
import { replaceFile } from '../../core/runtime/replace-file.ts';
import { upstreamClusters, type Cluster } from './clusters.ts';
import { renderListener } from './listeners.ts';
import type { Placement } from './placement.ts';
import { renderGateway } from './render.ts';
import { routeConfig, ROUTES } from './routes.ts';
import { tlsSecrets } from './tls.ts';
import type { Config } from './values.ts';

/** A request that is under way keeps its route, so the cluster of that route must outlast it. */
const UNUSED_CLUSTERS_KEPT = 32;

/**
 * Writes Envoy's configuration as files that a running Envoy follows. `clustersLoaded` resolves once
 * Envoy has that version of them. Returns the file to start Envoy with.
 */
export async function renderFolder(
  view: EnvoyView,
  placement: Placement & { readonly folder: string },
  clustersLoaded: (version: string) => Promise<unknown>,
): Promise<string> {
  const { folder, listeners } = placement;
  const fileOf = (name: string): string => join(folder, `${name}.json`);

  for (const secret of tlsSecrets(view, placement))
    write(fileOf(secret.name), 'extensions.transport_sockets.tls.v3.Secret', [secret]);
  const clusters = withUnused(upstreamClusters(view, placement), fileOf('clusters'));
  const version = write(fileOf('clusters'), 'config.cluster.v3.Cluster', clusters);
  // A route to a cluster that Envoy does not have yet would fail its requests.
  if (version) await clustersLoaded(version);
  write(fileOf(ROUTES), 'config.route.v3.RouteConfiguration', [routeConfig(view)]);
  write(
    fileOf('listeners'),
    'config.listener.v3.Listener',
    listeners.map((listener) => renderListener(view, listener, folder)),
  );
  return replaceFile(join(folder, 'envoy.yaml'), renderGateway(view, placement));
}

function withUnused(clusters: readonly Cluster[], file: string): Cluster[] {
  const { resources = [] } = JSON.parse(textOf(file) ?? '{}') as { resources?: Cluster[] };
  const names = new Set(clusters.map(({ name }) => name));
  return [
    ...clusters,
    ...resources.filter(({ name }) => !names.has(name)).slice(0, UNUSED_CLUSTERS_KEPT),
  ];
}

/** Returns the new version, or nothing if the file already says this. */
function write(file: string, type: string, resources: readonly Config[]): string | undefined {
  const typed = resources.map((resource) => ({
    '@type': `type.googleapis.com/envoy.${type}`,
    ...resource,
  }));
  const version = sha256Hex(JSON.stringify(typed));
  const text = `${JSON.stringify({ version_info: version, resources: typed })}\n`;
  if (text === textOf(file)) return undefined;
  replaceFile(file, text);
  return version;
}

function textOf(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
}
