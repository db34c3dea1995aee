import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadConfig } from '../../core/config/load.ts';
import { envoyView } from '../../core/envoy/contract.ts';
import { UsageError } from '../../core/runtime/usage-error.ts';
import { parseAddress, parseHostAndPort, requireSpiffeId } from '../settings.ts';
import { say } from '../terminal.ts';
import { renderFolder } from './folder.ts';
import type { Gates, Listener } from './placement.ts';
import { renderGateway } from './render.ts';

/** We cannot ask that Envoy. This is time enough for it to read the file and look a name up. */
const CLUSTERS_LOAD_MS = 250;

const FILES = ['out', 'tlsCert', 'tlsKey', 'tlsCa', 'svidCert', 'svidKey'] as const;

export interface RenderOptions {
  readonly config: string;
  readonly out?: string;
  readonly listen: string;
  readonly secrets: string;
  readonly publicCa: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tlsCa?: string;
  readonly gate: readonly string[];
  readonly commit?: readonly string[];
  readonly gateId?: readonly string[];
  readonly svidCert?: string;
  readonly svidKey?: string;
}

export async function renderEnvoy(given: RenderOptions): Promise<void> {
  const options = { ...given };
  // Envoy may run in another folder, and cannot watch a file that is named without one.
  for (const name of FILES) options[name] &&= resolve(options[name]);
  const placement = {
    listeners: [listenerOf(options)],
    gates: gatesOf(options),
    secrets: resolve(options.secrets),
    publicCa: resolve(options.publicCa),
  };
  const view = envoyView(loadConfig(options.config));
  if (!options.out) return say(renderGateway(view, placement).trimEnd());
  const file = await renderFolder(view, { ...placement, folder: options.out }, () =>
    sleep(CLUSTERS_LOAD_MS),
  );
  say(file);
}

function listenerOf({
  listen,
  tlsCert: cert,
  tlsKey: key,
  tlsCa: ca,
  gateId,
}: RenderOptions): Listener {
  if (!cert !== !key) throw new UsageError('Give --tls-cert and --tls-key together.');
  if (ca && !cert && !gateId) throw new UsageError('--tls-ca needs --tls-cert and --tls-key.');
  return { ...parseAddress(listen), tls: cert && key ? { cert, key, ca } : undefined };
}

function gatesOf({
  gate,
  commit = gate,
  gateId,
  svidCert: cert,
  svidKey: key,
  tlsCa: ca,
}: RenderOptions): Gates {
  const areSockets = [...gate, ...commit].every((place) => place.includes('/'));
  if (areSockets && !gateId && !cert && !key) return { authz: gate, commit };
  if (!gateId || !cert || !key || !ca)
    throw new UsageError(
      'Name a socket by a path with a slash. Gates at HOST:PORT need --gate-id, --svid-cert, --svid-key and --tls-ca.',
    );
  return {
    authz: gate.map(parseHostAndPort),
    commit: commit.map(parseHostAndPort),
    tls: { cert, key, ca },
    ids: gateId.map(requireSpiffeId),
  };
}
