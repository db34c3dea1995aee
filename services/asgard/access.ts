import { hasAnyRole, NO_CLAIMS, type Caller } from '../core/identity/caller.ts';

/** The holder of the key that Asgard is started with. No configured principal can have this name. */
export const ADMINISTRATOR: Caller = {
  name: 'norngate:admin',
  tenant: null,
  roles: ['norngate:admin', 'norngate:auditor'],
  attributes: {},
  claims: NO_CLAIMS,
};

export function readsAllRecords(caller: Caller): boolean {
  return hasAnyRole(caller, ['norngate:admin', 'norngate:ledger-reader']);
}

export function readsOwnTenant(caller: Caller): boolean {
  return hasAnyRole(caller, ['norngate:viewer', 'norngate:editor', 'norngate:auditor']);
}

export function isAdmin(caller: Caller): boolean {
  return caller.roles.includes('norngate:admin');
}

export function readsPayloadsOf(caller: Caller, tenant: string): boolean {
  return (
    caller.roles.includes('norngate:auditor') &&
    (caller.tenant === tenant || caller === ADMINISTRATOR)
  );
}
