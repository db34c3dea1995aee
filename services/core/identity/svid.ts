import type { X509Certificate } from 'node:crypto';

export const SPIFFE_ID = /^spiffe:\/\/[a-z0-9._-]+(\/(?!\.\.?(\/|$))[\w.-]+)+$/;

/** What a client certificate says. Whoever ended the TLS connection has verified its chain. */
export interface Svid {
  /** Absent if the certificate is no SVID. */
  readonly spiffeId: string | undefined;
  readonly expiresAt: number;
}

/** An SVID is a leaf with one URI name. A DNS name or a subject that looks like one does not count. */
export function readSvid({ subjectAltName = '', ca, validTo }: X509Certificate): Svid {
  // Node escapes a comma within a name, so this cannot split one.
  const uris = subjectAltName.split(', ').filter((name) => name.startsWith('URI:'));
  return {
    spiffeId: uris.length === 1 && !ca ? uris[0]?.slice('URI:'.length) : undefined,
    expiresAt: Date.parse(validTo),
  };
}
