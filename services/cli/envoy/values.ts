import { join } from 'node:path';

/** A piece of Envoy's configuration. Envoy checks it when it starts. */
export type Config = Readonly<Record<string, unknown>>;

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** A message of the type `envoy.extensions.<type>`. */
export function typed(type: string, fields: Config = {}): Config {
  return { '@type': `type.googleapis.com/envoy.extensions.${type}`, ...fields };
}

export function extension(name: string, type: string, fields?: Config): Config {
  return { name, typed_config: typed(type, fields) };
}

export function seconds(ms: number): string {
  return `${ms / 1000}s`;
}

export function socketAddress({ host, port }: Address): Config {
  return { socket_address: { address: host, port_value: port } };
}

/** Envoy reloads the file when another is renamed into its place. */
export function fileSource(folder: string, name: string): Config {
  return { path_config_source: { path: join(folder, `${name}.json`) } };
}
