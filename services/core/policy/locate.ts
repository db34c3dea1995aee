import type { Snapshot } from '../config/snapshot.ts';
import type { Principal } from '../identity/caller.ts';
import { nameInTrail, type Pseudonym } from '../ledger/naming.ts';
import { passGate, type Trail } from '../ledger/record.ts';
import { Refusal } from '../problems/refusal.ts';
import { isJsonType } from '../request/body.ts';
import { READ_METHODS, resolveIntent, type GatedRequest, type Intent } from '../request/intent.ts';
import { parseQuery } from '../request/target.ts';
import { overridesMethod } from './method-override.ts';

/** Finds the realm and resource, and ends G0 with the checks that depend on them. */
export function locate(
  snapshot: Snapshot,
  request: GatedRequest,
  caller: Principal,
  trail: Trail,
  pseudonym?: Pseudonym,
): Intent {
  const intent = resolveIntent(snapshot, caller, request);
  const { resource, query } = intent;
  nameInTrail(trail, intent, pseudonym);

  if (overridesMethod(intent)) throw new Refusal('override-refused');
  if (!READ_METHODS.includes(request.method)) {
    for (const name of parseQuery(query).keys()) {
      if (!resource.query.includes(name)) throw new Refusal('query-undeclared');
    }
    if (isJsonType(request.headers)) intent.body();
  }
  passGate(trail, 'ingress');
  return intent;
}
