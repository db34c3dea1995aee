// The development CA of a state folder.
import { existsSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import * as authority from '../../core/identity/authority.ts';
import type { TlsFiles } from '../../core/runtime/tls-files.ts';
import type { StateFolder } from './state-folder.ts';

/** A new server certificate. The CA is made on first use. */
export async function certify(
  state: StateFolder,
  name: string,
  hosts: readonly string[],
): Promise<Required<TlsFiles>> {
  const ca = authorityIn(state.path());
  if (!existsSync(ca.key)) await authority.createAuthority(ca);
  const names = [...new Set(hosts.map((host) => host.replaceAll(/[[\]]/g, '')))];
  const pair = pairAt(state.path(name));
  await authority.issueServer(
    ca,
    pair,
    names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value })),
  );
  return { ...pair, ca: ca.bundle };
}

/** An X.509 SVID, in `<stem>.pem` and `<stem>-key.pem`. */
export async function issueSvid(
  stateFolder: string,
  spiffeId: string,
  stem: string,
): Promise<authority.Pair> {
  await authority.issueSvid(authorityIn(stateFolder), pairAt(stem), spiffeId);
  return pairAt(stem);
}

export function authorityIn(stateFolder: string): authority.AuthorityFiles {
  const { cert: bundle, key } = pairAt(join(stateFolder, 'ca'));
  return { bundle, key };
}

function pairAt(stem: string): authority.Pair {
  return { cert: `${stem}.pem`, key: `${stem}-key.pem` };
}
