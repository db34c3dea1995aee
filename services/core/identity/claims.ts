import type { Issuer } from '../config/directory.ts';
import { isJsonArray, memberOf, type Json, type JsonObject } from '../json/json.ts';
import { readStrictJson } from '../json/strict-json.ts';
import { Refusal } from '../problems/refusal.ts';
import type { Principal } from './caller.ts';

/** OpenID Connect's own limit. */
const MAX_SUBJECT_LENGTH = 255;

/** Who a verified token stands for: the principal that lists its subject, or else one of its own. */
export function principalOfClaims(issuer: Issuer, payload: Buffer): Principal {
  const claims = readStrictJson(payload).value as JsonObject;
  const { sub, cnf } = claims;
  const hasSubject = typeof sub === 'string' && sub !== '' && sub.length <= MAX_SUBJECT_LENGTH;
  // With `cnf` a token is only for the holder of a key, of which we have no proof.
  if (!hasSubject || cnf !== undefined) throw new Refusal('credential-invalid');

  const named = claimAt(claims, issuer.claims.tenant);
  const listed = issuer.bySubject.get(sub);
  if (listed) {
    if ((named ?? listed.tenant) !== listed.tenant) throw new Refusal('credential-invalid');
    return { ...listed, claims: payload.toString() };
  }

  const mustBeNamed = issuer.claims.tenant !== undefined || issuer.tenants.length > 1;
  const tenant = issuer.tenants.find((each) => !mustBeNamed || each === named);
  if (!tenant) throw new Refusal('credential-invalid');
  const roles = roleValues(claims, issuer.claims.roles).flatMap((value) =>
    typeof value === 'string' ? (issuer.roleMap.get(value) ?? []) : [],
  );
  return {
    // No configured name has a colon. Keys, limits and approvals are kept by this name.
    name: `${issuer.name}:${tenant}:${headerSafe(sub)}`,
    tenant,
    roles: [...new Set(roles)],
    attributes: {},
    claims: payload.toString(),
  };
}

/** The claim of this very name, such as a URL, or else the one that its dots lead to. */
function claimAt(claims: JsonObject, name: string | undefined): Json | undefined {
  if (name === undefined) return undefined;
  const steps = Object.hasOwn(claims, name) ? [name] : name.split('.');
  return steps.reduce<Json | undefined>(memberOf, claims);
}

/** Only scopes are split at spaces: a group may have one in its name. */
function roleValues(claims: JsonObject, name: string | undefined): readonly Json[] {
  const value = claimAt(claims, name) ?? [];
  if (typeof value === 'string' && (name === 'scope' || name === 'scp')) return value.split(' ');
  return isJsonArray(value) ? value : [value];
}

/** Printable ASCII, and never the same for two subjects. */
export function headerSafe(subject: string): string {
  return subject.replaceAll(/[^!-$&-+\--~]/gu, (char) =>
    char.isWellFormed() ? encodeURIComponent(char) : `%u${char.charCodeAt(0).toString(16)}`,
  );
}
