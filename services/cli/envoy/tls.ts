import type { TlsFiles } from '../../core/runtime/tls-files.ts';
import type { Placement } from './placement.ts';
import { extension, fileSource, type Config } from './values.ts';

type Side = 'listener' | 'gates';

/** Envoy's name for a pair of PEM files, or for a bundle of authorities. */
export function tlsSecrets({ listeners, gates }: Placement): (Config & { name: string })[] {
  const secrets = (side: Side, files: TlsFiles | undefined): (Config & { name: string })[] => {
    if (!files) return [];
    const pair = {
      certificate_chain: { filename: files.cert },
      private_key: { filename: files.key },
    };
    const trust = {
      name: `${side}-trust`,
      validation_context: { trusted_ca: { filename: files.ca } },
    };
    return [{ name: `${side}-certificate`, tls_certificate: pair }, ...(files.ca ? [trust] : [])];
  };
  return [
    ...secrets('listener', listeners.find(({ tls }) => tls)?.tls),
    ...secrets('gates', 'tls' in gates ? gates.tls : undefined),
  ];
}

export function serverTls({ ca }: TlsFiles, folder: string | undefined): Config {
  return transport('Downstream', {
    require_client_certificate: false,
    // A resumed session would skip the check of its certificate.
    ...(ca && {
      disable_stateless_session_resumption: true,
      disable_stateful_session_resumption: true,
    }),
    common_tls_context: {
      alpn_protocols: ['h2', 'http/1.1'],
      tls_certificate_sds_secret_configs: [secret('listener-certificate', folder)],
      validation_context_sds_secret_config: ca && secret('listener-trust', folder),
    },
  });
}

/** Any workload has an SVID from the same authority. Only a gate's yes may count. */
export function gatesTls(ids: readonly string[], folder: string | undefined): Config {
  const names = ids.map((exact) => ({ san_type: 'URI', matcher: { exact } }));
  return transport('Upstream', {
    max_session_keys: 0,
    common_tls_context: {
      alpn_protocols: ['h2'],
      tls_certificate_sds_secret_configs: [secret('gates-certificate', folder)],
      combined_validation_context: {
        default_validation_context: { match_typed_subject_alt_names: names },
        validation_context_sds_secret_config: secret('gates-trust', folder),
      },
    },
  });
}

function secret(name: `${Side}-${'certificate' | 'trust'}`, folder: string | undefined): Config {
  return { name, sds_config: folder && fileSource(folder, name) };
}

function transport(direction: 'Downstream' | 'Upstream', context: Config): Config {
  return extension(
    'envoy.transport_sockets.tls',
    `transport_sockets.tls.v3.${direction}TlsContext`,
    context,
  );
}
