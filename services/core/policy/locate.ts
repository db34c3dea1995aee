import type { Snapshot } from '../config/snapshot.ts';
import type { Principal } from '../identity/caller.ts';
import { passGate, type Trail } from '../ledger/record.ts';
import { Refusal } from '../problems/refusal.ts';
import { resolveIntent, resourceName, type GatedRequest, type Intent } from '../request/intent.ts';
import { parseQuery } from '../request/target.ts';
import { overridesMethod } from './method-override.ts';

/** Finds the realm and resource, and ends G0 with the checks that depend on them. */
export function locate(
  snapshot: Snapshot,
  request: GatedRequest,
  caller: Principal,
  trail: Trail,
): Intent {
  const intent = resolveIntent(snapshot, caller, request);
  const { realm, resource, action, query } = intent;
  trail.realm = realm.name;
  trail.resource = resourceName(intent);
  trail.action = action;

  if (overridesMethod(intent)) throw new Refusal('override-refused');
  if (action !== 'read') {
    for (const name of parseQuery(query).keys()) {
      if (!resource.query.includes(name)) throw new Refusal('query-undeclared');
    }
    intent.body();
  }
  passGate(trail, 'ingress');
  return intent;
}
