import type { TlsFiles } from '../../core/runtime/tls-files.ts';
import type { Address } from './values.ts';

export interface Listener extends Address {
  /** With `ca`, a client's certificate is verified where one is offered, and shown to authz. */
  readonly tls?: TlsFiles;
}

/** Gates on this machine, by their Unix sockets, or elsewhere, over mutual TLS. */
export type Gates =
  | Readonly<Record<'authz' | 'commit', readonly string[]>>
  | (Readonly<Record<'authz' | 'commit', readonly Address[]>> & {
      /** Envoy's own SVID. */
      readonly tls: Required<TlsFiles>;
      /** The SPIFFE ids that a gate may have. */
      readonly ids: readonly string[];
    });

/** Where an Envoy stands. It has at most one listener with TLS and one without. */
export interface Placement {
  readonly listeners: readonly Listener[];
  readonly gates: Gates;
  /** Where Envoy finds the files of a realm's `tls`, and the authorities for a realm that names none. */
  readonly secrets: string;
  readonly publicCa: string;
  readonly adminSocket?: string;
  /** With it, all that can change lies in files there, which a running Envoy follows. */
  readonly folder?: string;
}
