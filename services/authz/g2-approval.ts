import type { Grant } from '../core/envoy/admission.ts';
import { passGate, type Trail } from '../core/ledger/record.ts';
import type { Permit } from '../core/policy/evaluate.ts';
import { Refusal } from '../core/problems/refusal.ts';
import { approvedHeaders, requestDigest, type Intent } from '../core/request/intent.ts';
import type { GateCore } from '../core/runtime/core.ts';
import { sha256Hex } from '../core/runtime/digest.ts';
import { prepareApproval } from './new-approval.ts';

export interface Consent {
  readonly kind: 'passed';
  readonly grant?: Grant;
  readonly replayOnly?: true;
}

export interface Pending {
  readonly kind: 'pending';
  readonly id: string;
  readonly expiresInMs: number;
  readonly intent: Intent;
}

interface Asking {
  readonly intent: Intent;
  readonly permit: Permit;
  readonly key: string | undefined;
  readonly trail: Trail;
  readonly joined: string | undefined;
}

/** G2. Joins the approval that this very request already has, or opens one. */
export async function passApproval(
  core: GateCore,
  { intent, permit, key, trail, joined }: Asking,
): Promise<Consent | Pending> {
  const { requirements } = permit;
  if (requirements.length === 0) {
    passGate(trail, 'approval', permit.standing ? 'standing' : 'not-required');
    return { kind: 'passed' };
  }

  const fingerprint = fingerprintOf(intent, requirements);
  const seek = { fingerprint, key, joined };
  let found = await core.journal.move('seekApproval', seek, { locks: [fingerprint, key] });
  if (found.state === 'none') {
    const { open, entry, budgetLock } = await prepareApproval(core, intent, requirements, trail);
    found = await core.journal.move(
      'seekApproval',
      { ...seek, open },
      { locks: [fingerprint, key, budgetLock], entry },
    );
  }

  if ('id' in found) trail.approvalId = found.id;
  switch (found.state) {
    case 'pending':
      return { kind: 'pending', id: found.id, expiresInMs: found.expiresInMs, intent };
    case 'approved':
      trail.approvedBy = found.votes.map(({ approver }) => approver);
      passGate(trail, 'approval', 'approved');
      return { kind: 'passed', grant: { id: found.id, previewedDigest: found.previewedDigest } };
    case 'key-taken':
      passGate(trail, 'approval', 'replay-only');
      return { kind: 'passed', replayOnly: true };
    case 'denied':
      throw new Refusal('denied-by-approver', { approvalId: found.id });
    case 'expired':
      throw new Refusal('approval-expired', { approvalId: joined });
    case 'used':
      throw new Refusal('grant-gone', { approvalId: joined });
    case 'budget-exhausted':
    case 'too-many-pending':
      throw new Refusal(found.state);
    case 'none':
      throw new Error('an approval was neither found nor opened');
  }
}

/** All that an approval is given for. A request joins an approval only if none of it has changed. */
function fingerprintOf(intent: Intent, requirements: Permit['requirements']): string {
  const { caller, realm, resource } = intent;
  return sha256Hex(
    JSON.stringify([
      caller.name,
      requestDigest(intent),
      approvedHeaders(intent),
      realm.upstream,
      realm.credential?.secret,
      resource.sandbox !== undefined,
      requirements.map(({ rule, approvers, quorum }) => [rule, approvers, quorum]),
    ]),
  );
}
