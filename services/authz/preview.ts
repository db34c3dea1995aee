import { randomUUID } from 'node:crypto';
import { allowEntry } from '../core/ledger/record.ts';
import { Refusal } from '../core/problems/refusal.ts';
import { changedPointers } from '../core/rehearsal/changes.ts';
import { isDryRun } from '../core/rehearsal/dry-run.ts';
import { rehearse, type Rehearsed } from '../core/rehearsal/rehearse.ts';
import type { Rehearsal } from '../core/rehearsal/upstream-state.ts';
import { redacted, redactedPointers } from '../core/request/redact.ts';
import type { Presence } from '../core/runtime/presence.ts';
import type { Preview } from '../core/store/approval-payload.ts';
import { insist, newAttempt, release } from '../core/store/attempt.ts';
import { claimInTurn } from '../core/store/claim.ts';
import type { Authz } from './check.ts';

/** A usual resource, as read and parsed. */
const ROOM_FOR_STATE = 64 * 1024;

/** What the write would change, for the approver. Like any request, its rehearsal is recorded first. */
export async function previewOf(
  authz: Authz,
  rehearsal: Rehearsal,
  presence: Presence,
): Promise<{ preview: Preview; basis: Rehearsed['basis'] }> {
  const { intent, sandbox, trail } = rehearsal;
  const giveRoomBack = authz.errands.take(
    intent.caller.name,
    intent.request.body.length + ROOM_FOR_STATE,
  );
  if (!giveRoomBack) throw new Refusal('overloaded');
  try {
    const isHeld = isDryRun(intent, sandbox);
    if (!isHeld) await authz.journal.record(allowEntry(trail, 'sandbox', 'rehearsal'));
    const { before, after, basis } = await (isHeld
      ? rehearseInTurn(authz, rehearsal, presence)
      : rehearse(authz, rehearsal));
    const { redact } = intent.resource;
    return {
      preview: {
        before: redacted(before, redact),
        after: redacted(after, redact),
        changed: redactedPointers(changedPointers(before, after, sandbox.ignore), redact),
      },
      basis,
    };
  } finally {
    giveRoomBack();
  }
}

/** A write that came in between would look like the dry run's own effect. */
async function rehearseInTurn(
  authz: Authz,
  rehearsal: Rehearsal,
  presence: Presence,
): Promise<Rehearsed> {
  const { intent, trail } = rehearsal;
  const attempt = newAttempt(authz.keyring, { intent, trail, key: randomUUID(), limits: [] });
  const { state } = await claimInTurn(
    authz,
    { intent, limits: [], replayOnly: false, presence },
    attempt,
  );
  if (state === 'principal-suspended') throw new Refusal(state);
  if (state !== 'claimed') throw new Refusal('resource-busy');
  try {
    return await rehearse(authz, rehearsal);
  } finally {
    await insist(() => release(authz.journal, attempt, undefined));
  }
}
