import type { Admission } from '../core/envoy/admission.ts';
import { attachRequest } from '../core/ledger/payload.ts';
import { newTrail } from '../core/ledger/record.ts';
import { refuse } from '../core/ledger/refuse.ts';
import { Refusal } from '../core/problems/refusal.ts';
import { tookEffect } from '../core/rehearsal/dry-run.ts';
import type { Answer } from '../core/request/answer.ts';
import { resolveIntent } from '../core/request/intent.ts';
import type { Presence } from '../core/runtime/presence.ts';
import { newAttempt } from '../core/store/attempt.ts';
import { refuseAndRelease } from './endings.ts';
import { checkSchema, passSandbox } from './g3-sandbox.ts';
import { claimOrReplay, confirmDispatch, replayOr } from './g4-arbitration.ts';
import { sendWrite, settleUnasked, settleWrite } from './g4-delivery.ts';
import type { Commit, Write } from './write.ts';

/** Always gives an answer. `admitted` throws for a write that authz did not admit as it stands. */
export async function commitWrite(
  commit: Commit,
  admitted: () => Admission,
  presence: Presence,
): Promise<Answer> {
  let admission: Admission | undefined;
  let giveRoomBack: (() => void) | undefined;
  try {
    admission = admitted();
    const { trail, caller, request } = admission;
    attachRequest(trail, request, caller);
    giveRoomBack = commit.capacity.take(caller.name, request.body.length);
    if (!giveRoomBack) throw new Refusal('overloaded');
    const intent = resolveIntent(await commit.snapshots.byHash(trail.snapshot), caller, request);
    return await passGates(commit, { ...admission, intent, presence });
  } catch (error) {
    return await refuse(commit.journal, admission?.trail ?? newTrail(commit.snapshots.hash), error);
  } finally {
    giveRoomBack?.();
  }
}

/** G3 and G4. The rehearsal lies inside the claim, so no other write comes between it and the real one. */
async function passGates(commit: Commit, write: Write): Promise<Answer> {
  const attempt = newAttempt(write);
  try {
    checkSchema(write);
  } catch (error) {
    // The schema may have changed since this key's write ran. Told to correct it, its sender would act again.
    return replayOr(commit, write, attempt, error);
  }
  const claim = await claimOrReplay(commit, write, attempt);
  if (claim.kind === 'answered') return claim.answer;

  let delivery;
  try {
    const ifMatch = await passSandbox(commit, write);
    const sendBy = claim.sendBy ?? (await confirmDispatch(commit, write, attempt));
    delivery = await sendWrite(commit, write, { ifMatch, sendBy });
  } catch (error) {
    if (tookEffect(error)) return settleUnasked(commit, attempt, error);
    // Nothing else above throws once a byte of the write has left.
    return refuseAndRelease(commit.journal, attempt, error);
  }
  return settleWrite(commit, attempt, delivery);
}
