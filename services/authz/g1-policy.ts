import { passGate, type Trail } from '../core/ledger/record.ts';
import { evaluateRules, type Permit } from '../core/policy/evaluate.ts';
import { Refusal } from '../core/problems/refusal.ts';
import type { Intent } from '../core/request/intent.ts';

/** G1. */
export function passPolicy(intent: Intent, trail: Trail): Permit {
  const startedAt = performance.now();
  // A held request has been here before.
  trail.rule = null;
  const permit = evaluateRules(intent);
  if (performance.now() - startedAt > intent.snapshot.timeouts.policy)
    throw new Refusal('policy-timeout');
  trail.rule = permit.rule;
  passGate(trail, 'policy');
  return permit;
}
