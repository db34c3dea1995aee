import type { Snapshot } from '../core/config/snapshot.ts';
import type { Principal } from '../core/identity/caller.ts';
import { passGate, type Trail } from '../core/ledger/record.ts';
import { evaluateRules, type Permit } from '../core/policy/evaluate.ts';
import { Refusal } from '../core/problems/refusal.ts';
import {
  resolveIntent,
  resourceName,
  type GatedRequest,
  type Intent,
} from '../core/request/intent.ts';
import { parseQuery } from '../core/request/target.ts';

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

/** G1. */
export function passPolicy(intent: Intent, trail: Trail): Permit {
  const startedAt = performance.now();
  const permit = evaluateRules(intent);
  if (performance.now() - startedAt > intent.snapshot.timeouts.policy)
    throw new Refusal('policy-timeout');
  trail.rule = permit.rule;
  passGate(trail, 'policy');
  return permit;
}
