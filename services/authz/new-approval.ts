import { isUtf8 } from 'node:buffer';
import { allowEntry, newEntry, newId, type Entry, type Trail } from '../core/ledger/record.ts';
import type { Requirement } from '../core/policy/evaluate.ts';
import { Refusal } from '../core/problems/refusal.ts';
import { changedPointers, stateDigest } from '../core/rehearsal/changes.ts';
import { checkWrite, rehearse } from '../core/rehearsal/rehearse.ts';
import { requireInspectable } from '../core/request/body.ts';

import { approvedHeaders, type Intent } from '../core/request/intent.ts';
import type { GateCore } from '../core/runtime/core.ts';
import { sealPayload, type ApprovalPayload, type Preview } from '../core/store/approval-payload.ts';
import { budgetCounter, type NewApproval } from '../core/store/moves.ts';

/** So that one agent cannot bury the approvers. */
const MAX_PENDING_PER_PRINCIPAL = 64;
/** An approver is shown the whole body. */
const MAX_BODY_BYTES = 1024 * 1024;
/** Control characters that a reader would not see, and that JSON takes six bytes to write. */
const UNREADABLE = /[^\P{Cc}\t\n\r]/u;

interface Prepared {
  readonly open: NewApproval;
  readonly entry: Entry;
  readonly budgetLock: string;
}

/** Gathers what an approver will see. Nobody is asked about a write that G3 would refuse. */
export async function prepareApproval(
  core: GateCore,
  intent: Intent,
  requirements: readonly Requirement[],
  trail: Trail,
): Promise<Prepared> {
  const { caller, snapshot, resource } = intent;
  if (intent.request.body.length > MAX_BODY_BYTES) {
    throw new Refusal('body-too-large', {
      detail: `A request that needs approval may have ${MAX_BODY_BYTES} bytes. Send less.`,
    });
  }
  requireInspectable(intent.body());
  const preview = intent.action === 'read' ? null : await previewWrite(core, intent, trail);

  const id = newId('apr');
  const asked = { ...trail, approvalId: id };
  const budget = snapshot.tenants.get(caller.tenant)?.approvalBudget;
  const counter = budgetCounter(caller.tenant);
  return {
    open: {
      id,
      tenant: caller.tenant,
      principal: caller.name,
      requirements,
      trail: JSON.stringify(asked),
      sealedPayload: sealPayload(core.keyring, id, { request: shownRequest(intent), preview }),
      previewedDigest: preview
        ? stateDigest(preview.before, resource.sandbox?.ignore ?? [], id)
        : undefined,
      expiresInMs: Math.min(...requirements.map(({ expiresInMs }) => expiresInMs)),
      budget: budget && { counter, amount: 1, max: budget.units, windowMs: budget.per },
      maxPending: MAX_PENDING_PER_PRINCIPAL,
    },
    entry: newEntry(asked, {
      kind: 'approval',
      gate: 'approval',
      decision: null,
      reason: 'requested',
    }),
    budgetLock: counter,
  };
}

async function previewWrite(core: GateCore, intent: Intent, trail: Trail): Promise<Preview | null> {
  checkWrite(intent);
  const { sandbox } = intent.resource;
  if (!sandbox) return null;
  await core.journal.record(allowEntry(trail, 'sandbox', 'rehearsal'));
  const { before, after } = await rehearse(intent, sandbox, {
    requestId: trail.requestId,
    secrets: core.secrets,
  });
  return { before, after, changed: changedPointers(before, after) };
}

function shownRequest(intent: Intent): ApprovalPayload['request'] {
  const { method, body } = intent.request;
  const bodyEncoding = isUtf8(body) && !UNREADABLE.test(body.toString()) ? 'utf8' : 'base64';
  return {
    method,
    path: intent.path,
    query: intent.query,
    headers: Object.fromEntries(approvedHeaders(intent)),
    body: body.toString(bodyEncoding),
    bodyEncoding,
  };
}
