import { isIP } from 'node:net';
import { join } from 'node:path';
import type { EnvoyView, RealmView } from '../../core/envoy/contract.ts';
import type { TlsFiles } from '../../core/runtime/tls-files.ts';
import type { Placement } from './placement.ts';
import { extension, fileSource, type Config } from './values.ts';

type Secret = Config & { readonly name: string };

const PUBLIC_TRUST = 'public-trust';

/** Envoy's names for pairs of PEM files, and for bundles of authorities. */
export function tlsSecrets(
  { realms }: EnvoyView,
  { listeners, gates, secrets, publicCa }: Placement,
): Secret[] {
  const ofSide = (side: string, files: TlsFiles | undefined): Secret[] =>
    files
      ? [
          pair(`${side}-certificate`, files),
          ...(files.ca ? [trust(`${side}-trust`, files.ca)] : []),
        ]
      : [];
  const ofRealm = ({ tls: { ca, cert, key } = {} }: RealmView): Secret[] => [
    ca ? trust(`trust+${ca}`, join(secrets, ca)) : trust(PUBLIC_TRUST, publicCa),
    ...(cert && key
      ? [pair(`pair+${cert}+${key}`, { cert: join(secrets, cert), key: join(secrets, key) })]
      : []),
  ];
  const all = [
    ...ofSide('listener', listeners.find(({ tls }) => tls)?.tls),
    ...ofSide('gates', 'tls' in gates ? gates.tls : undefined),
    ...realms.filter(({ upstream }) => upstream.startsWith('https:')).flatMap(ofRealm),
  ];
  return [...new Map(all.map((each) => [each.name, each])).values()];
}

function pair(name: string, { cert, key }: TlsFiles): Secret {
  return {
    name,
    tls_certificate: { certificate_chain: { filename: cert }, private_key: { filename: key } },
  };
}

function trust(name: string, filename: string): Secret {
  return { name, validation_context: { trusted_ca: { filename } } };
}

/** Without a validation context and a name to match, Envoy would take any certificate. */
export function upstreamTls(
  { tls }: RealmView,
  serverName: string,
  folder: string | undefined,
): Config {
  const isName = isIP(serverName) === 0;
  const name = { san_type: isName ? 'DNS' : 'IP_ADDRESS', matcher: { exact: serverName } };
  return transport('Upstream', {
    sni: isName ? serverName : undefined,
    max_session_keys: 0,
    common_tls_context: {
      tls_params: { tls_maximum_protocol_version: 'TLSv1_3' },
      tls_certificate_sds_secret_configs: tls?.cert && [
        secret(`pair+${tls.cert}+${tls.key}`, folder),
      ],
      combined_validation_context: {
        default_validation_context: { match_typed_subject_alt_names: [name] },
        validation_context_sds_secret_config: secret(
          tls?.ca ? `trust+${tls.ca}` : PUBLIC_TRUST,
          folder,
        ),
      },
    },
  });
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

function secret(name: string, folder: string | undefined): Config {
  return { name, sds_config: folder && fileSource(folder, name) };
}

function transport(direction: 'Downstream' | 'Upstream', context: Config): Config {
  return extension(
    'envoy.transport_sockets.tls',
    `transport_sockets.tls.v3.${direction}TlsContext`,
    context,
  );
}
