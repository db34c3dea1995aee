import { NO_CLAIMS, type Principal } from '../identity/caller.ts';
import type { Document, Documents } from './documents.ts';
import type { Spec } from './schema.ts';
import { suggestion } from './suggestion.ts';

export interface Issuer extends Omit<Spec<'Issuer'>, 'roleMap'> {
  readonly name: string;
  readonly roleMap: ReadonlyMap<string, readonly string[]>;
  /** The configured principals that come in by its tokens. */
  readonly bySubject: Map<string, Principal>;
}

/** Who may call, by each way in. */
export interface Directory {
  readonly byName: ReadonlyMap<string, Principal>;
  readonly byKeyHash: ReadonlyMap<string, Principal>;
  readonly bySpiffeId: ReadonlyMap<string, Principal>;
  /** By `issuerId`. */
  readonly issuers: ReadonlyMap<string, Issuer>;
}

/** Providers differ on a final slash, and people leave it out. */
export function issuerId(url: string): string {
  return url.replace(/\/$/, '');
}

export function compileDirectory(documents: Documents): Directory {
  const issuers = indexIssuers(documents.Issuer);
  const byName = new Map<string, Principal>();
  const byKeyHash = new Map<string, Principal>();
  const bySpiffeId = new Map<string, Principal>();
  for (const document of documents.Principal) {
    const { name, spec, fault } = document;
    const { tenant, roles, attributes, apiKeys, spiffeId, oidc } = spec;
    const principal = { name, tenant, roles, attributes, claims: NO_CLAIMS };
    const own = (owners: Map<string, Principal>, way: string, path: PropertyKey[]): void => {
      const other = owners.get(way);
      if (other) fault(path, `this already belongs to "${other.name}"`);
      owners.set(way, principal);
    };
    byName.set(name, principal);
    apiKeys.forEach((hash, at) => own(byKeyHash, hash, ['apiKeys', at]));
    if (spiffeId) own(bySpiffeId, spiffeId, ['spiffeId']);
    const issuer = oidc && issuerOf(document, oidc.issuer, issuers);
    if (issuer) own(issuer.bySubject, oidc.subject, ['oidc', 'subject']);
  }
  return { byName, byKeyHash, bySpiffeId, issuers };
}

function indexIssuers(documents: Documents['Issuer']): Map<string, Issuer> {
  const issuers = new Map<string, Issuer>();
  for (const { name, spec, fault } of documents) {
    const other = issuers.get(issuerId(spec.url));
    if (other)
      fault(['url'], `issuer "${other.name}" has this URL: give that one a list of audiences`);
    const roleMap = new Map(Object.entries(spec.roleMap));
    if (roleMap.size > 0 && !spec.claims.roles)
      fault(['roleMap'], 'name the claim that holds these values, in "claims.roles"');
    if (roleMap.size > 0 && spec.tenants.length > 1 && !spec.claims.tenant)
      fault(
        ['tenants'],
        'with several tenants, name the claim that chooses one, in "claims.tenant"',
      );
    issuers.set(issuerId(spec.url), { ...spec, name, roleMap, bySubject: new Map() });
  }
  return issuers;
}

function issuerOf(
  { spec, fault }: Document<'Principal'>,
  nameOrUrl: string,
  issuers: Directory['issuers'],
): Issuer | undefined {
  const all = [...issuers.values()];
  const issuer = issuers.get(issuerId(nameOrUrl)) ?? all.find(({ name }) => name === nameOrUrl);
  if (!issuer) {
    const advice = suggestion(
      nameOrUrl,
      all.map(({ name }) => name),
    );
    fault(['oidc', 'issuer'], `unknown issuer "${nameOrUrl}". ${advice}`);
  } else if (!issuer.tenants.includes(spec.tenant)) {
    fault(
      ['oidc', 'issuer'],
      `"${issuer.name}" may not speak for the tenant "${spec.tenant}". Add it to that issuer's tenants`,
    );
  }
  return issuer;
}
