import type { Secrets } from '../config/secrets.ts';
import type { Realm } from '../config/snapshot.ts';
import type { Header } from '../request/answer.ts';
import { ORDINARY_HEADERS, plainHost } from '../request/headers.ts';
import type { Intent } from '../request/intent.ts';

export function reachesUpstream(realm: Realm, name: string): boolean {
  return ORDINARY_HEADERS.has(name) || realm.forwardHeaders.includes(name);
}

/** What the gate adds to an admitted request, the realm's credential included. */
export function gateHeaders(
  { caller, realm }: Intent,
  requestId: string,
  secrets: Secrets,
): Header[] {
  const headers: Header[] = [
    ['x-norngate-principal', caller.name],
    ['x-norngate-tenant', caller.tenant],
    ['x-norngate-request-id', requestId],
  ];
  const { credential } = realm;
  if (credential)
    headers.push([credential.header, credential.prefix + secrets.get(credential.secret)]);
  return headers;
}

/** The headers of a request that the gate sends itself, with those of the caller's that `keep` picks. */
export function outgoingHeaders(
  intent: Intent,
  requestId: string,
  secrets: Secrets,
  keep: (name: string) => boolean,
): Map<string, string> {
  const { headers, authority } = intent.request;
  return new Map([
    ['host', plainHost(authority)],
    ...[...headers].filter(([name]) => keep(name)),
    ...gateHeaders(intent, requestId, secrets),
  ]);
}
