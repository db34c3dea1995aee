import type { JsonObject } from '../json/json.ts';

/** Who is calling, as proven at G0. */
export interface Caller {
  readonly name: string;
  /** Null only for the installation's own administrator, who exists in Asgard alone. */
  readonly tenant: string | null;
  readonly roles: readonly string[];
  readonly attributes: JsonObject;
  /** The JSON of its token's claims. As text, so that no number in it is rounded on the way. */
  readonly claims: string;
}

export interface Principal extends Caller {
  readonly tenant: string;
}

export const NO_CLAIMS = '{}';

export const BUILT_IN_ROLES = [
  'norngate:viewer',
  'norngate:editor',
  'norngate:auditor',
  'norngate:ledger-reader',
  'norngate:admin',
] as const;

export function hasAnyRole(caller: Caller, roles: readonly string[]): boolean {
  return roles.some((role) => caller.roles.includes(role));
}
