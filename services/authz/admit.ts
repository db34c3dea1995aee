import { randomUUID } from 'node:crypto';
import { sealAdmission } from '../core/envoy/admission.ts';
import { allowEntry, type Trail } from '../core/ledger/record.ts';
import type { Permit } from '../core/policy/evaluate.ts';
import { harmlessHeaders } from '../core/policy/facts.ts';
import { Refusal } from '../core/problems/refusal.ts';
import type { Intent } from '../core/request/intent.ts';
import type { GateCore } from '../core/runtime/core.ts';
import { sha256Hex } from '../core/runtime/digest.ts';
import { countDecision } from '../core/runtime/metrics.ts';
import { gateHeaders, reachesUpstream } from '../core/upstream/headers.ts';
import type { Check, Ruling } from './check.ts';
import type { Consent } from './g2-approval.ts';
import { agrees } from './route-claim.ts';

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
  check: Check,
  trail: Trail,
  passed: Passed,
  key: string,
): Ruling {
  const { intent, permit, grant, replayOnly = false } = passed;
  const request = { ...intent.request, headers: harmlessHeaders(intent) };
  // A route that the configuration has just left behind leads elsewhere, so then the gate delivers.
  const byEnvoy = intent.resource.delivery === 'envoy' && agrees(intent.snapshot, check);
  const admission = {
    trail,
    caller: intent.caller,
    request,
    bodyDigest: byEnvoy ? sha256Hex(request.body) : undefined,
    key,
    limits: permit.limits,
    grant,
    replayOnly,
  };
  const fields = {
    requestId: { stringValue: trail.requestId },
    ...sealAdmission(keyring, admission),
  };
  // These could make Envoy retry, and commit is not allowed to remove them.
  const removeHeaders = byEnvoy
    ? [...request.headers.keys()].filter((name) => name.startsWith('x-envoy-'))
    : [];
  return { kind: 'admit-write', metadata: { fields }, removeHeaders };
}
