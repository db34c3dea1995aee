import { Refusal } from '../core/problems/refusal.ts';
import { outgoing } from '../core/upstream/outgoing.ts';
import { allowed, fromUpstream } from './answers.ts';
import { presentHead } from './present.ts';
import type { Commit, Ending, Write } from './write.ts';

/** A read that has a write's method, and so its route. authz has recorded it, and it needs no key. */
export async function passRead(
  { secrets, keyring }: Commit,
  { intent, trail: { requestId }, presence, carry }: Omit<Write, 'key'>,
): Promise<Ending> {
  const carried = await carry({
    ...outgoing(intent, requestId, secrets),
    maySend: () => !presence.isGone,
  });
  if (carried.kind === 'answered')
    return allowed({ ...fromUpstream(carried.answer), body: carried.answer.body }, requestId);
  if (carried.kind !== 'streaming')
    throw new Refusal(carried.timedOut ? 'read-timeout' : 'read-failed');
  const head = presentHead(keyring, intent, allowed(fromUpstream(carried.head), requestId));
  const relayed = await carried.relay(head, () => {
    // Nothing is stored, so there is no reason to read on.
    if (presence.isGone) throw new Refusal('caller-gone');
  });
  if (!relayed) throw new Refusal('read-failed');
  return relayed.end;
}
