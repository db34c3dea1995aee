import { newAttempt, type Attempt } from '../core/store/attempt.ts';
import type { Settled } from '../core/store/moves.ts';
import type { Commit, Write } from './write.ts';

/**
 * Where the upstream honours keys, a write whose outcome is unknown may go out again. It takes no
 * further charge or grant: it is the same action, under the first try's.
 */
export function resendOf(
  { keyring }: Commit,
  write: Write,
  retry: Attempt,
  { outcomeId, doubt, triedAt }: Settled & { readonly triedAt: number },
): { write: Write; attempt: Attempt } | undefined {
  if (!doubt || doubt.sentAs !== retry.sentAs || retry.supersedes) return undefined;
  const honouredUntil = triedAt - doubt.ageMs + write.intent.resource.idempotentFor;
  const needsGrant = write.replayOnly || write.grant !== undefined;
  if (honouredUntil <= performance.now() || (needsGrant && !doubt.grant)) return undefined;

  if (doubt.grant) {
    write.trail.approvalId = doubt.grant.id;
    write.trail.approvedBy = doubt.grant.votes.map(({ approver }) => approver);
  }
  // Should the key have come free meanwhile, this may not take it.
  const again = { ...write, limits: [], grant: undefined, replayOnly: true, honouredUntil };
  return {
    write: { ...again, grant: doubt.grant ?? undefined },
    attempt: { ...newAttempt(keyring, again), supersedes: outcomeId },
  };
}
