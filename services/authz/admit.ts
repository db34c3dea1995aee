import { randomUUID } from 'node:crypto';
import { sealAdmission } from '../core/envoy/admission.ts';
import { allowEntry, type Trail } from '../core/ledger/record.ts';
import type { Permit } from '../core/policy/evaluate.ts';
import { harmlessHeaders } from '../core/policy/facts.ts';
import { Refusal } from '../core/problems/refusal.ts';
import type { Intent } from '../core/request/intent.ts';
import type { GateCore } from '../core/runtime/core.ts';
import { countDecision } from '../core/runtime/metrics.ts';
import { gateHeaders, reachesUpstream } from '../core/upstream/headers.ts';
import type { Ruling } from './check.ts';
import type { Consent } from './g2-approval.ts';

/** A request that has passed G0 to G2. */
export interface Passed extends Consent {
  readonly intent: Intent;
  readonly permit: Permit;
  /** Every write has one, and no read. */
  readonly key: string | undefined;
}

/** Envoy forwards a read on this answer, so the record is committed first. */
export async function admitRead(
  { journal, secrets }: GateCore,
  trail: Trail,
  { intent, grant }: Passed,
): Promise<Ruling> {
  const setHeaders = gateHeaders(intent, trail.requestId, secrets);
  // Envoy removes after it sets, so no name may be in both lists.
  const removeHeaders = [...intent.request.headers.keys()].filter(
    (name) =>
      !name.startsWith(':') &&
      !reachesUpstream(intent.realm, name) &&
      !setHeaders.some(([set]) => set === name),
  );

  const gate = grant ? 'approval' : 'policy';
  const entry = allowEntry(trail, gate);
  if (grant) {
    const use = { grant: grant.id, attempt: randomUUID() };
    const { applied } = await journal.move('useGrant', use, { locks: [grant.id], entry });
    if (!applied) throw new Refusal('grant-gone', { approvalId: grant.id });
  } else {
    await journal.record(entry);
  }
  countDecision(gate, 'allow');
  return { kind: 'forward-read', requestId: trail.requestId, setHeaders, removeHeaders };
}

/** A write is only handed on to commit, which records it together with its claim. */
export function admitWrite(
  { keyring }: GateCore,
  trail: Trail,
  passed: Passed,
  key: string,
): Ruling {
  const { intent, permit, grant, replayOnly = false } = passed;
  const request = { ...intent.request, headers: harmlessHeaders(intent) };
  const admission = {
    trail,
    caller: intent.caller,
    request,
    key,
    limits: permit.limits,
    grant,
    replayOnly,
  };
  const fields = {
    requestId: { stringValue: trail.requestId },
    ...sealAdmission(keyring, admission),
  };
  return { kind: 'admit-write', metadata: { fields } };
}
