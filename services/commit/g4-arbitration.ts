import { allowEntry } from '../core/ledger/record.ts';
import { Refusal } from '../core/problems/refusal.ts';
import { rehearsalTimeoutMs } from '../core/rehearsal/rehearse.ts';
import type { Answer } from '../core/request/answer.ts';
import { DATABASE_TIMEOUT_MS, InDoubt } from '../core/store/database.ts';
import type { Moves } from '../core/store/moves.ts';
import { replay } from './answers.ts';
import { locksOf, refuseAndRelease, signalOf, type Attempt } from './attempt.ts';
import type { Commit, Write } from './write.ts';

/** A gate that is slower than this to send, a frozen one say, may have lost its turn. */
const SEND_WITHIN_MS = DATABASE_TIMEOUT_MS + 1000;
/** Added to every lease: the time to start, and the time to settle. */
const LEASE_MARGIN_MS = 2 * SEND_WITHIN_MS;

type Claimed = Moves['claim']['result'];

export type Claim =
  | { readonly kind: 'answered'; readonly answer: Answer }
  /** With `sendBy`, the same commit has also confirmed the dispatch. */
  | { readonly kind: 'held'; readonly sendBy: number | undefined };

/** G4. Takes the key, the resource and the limits' charges together, or answers from an earlier try. */
export async function claimOrReplay(
  commit: Commit,
  write: Write,
  attempt: Attempt,
): Promise<Claim> {
  let triedAt = 0;
  const tryClaim = (): Promise<Claimed> => {
    triedAt = performance.now();
    return claim(commit, write, attempt);
  };
  let claimed: Claimed;
  try {
    claimed = await waitForTurn(commit, write, attempt, tryClaim);
  } catch (error) {
    if (!(error instanceof InDoubt)) throw error;
    return { kind: 'answered', answer: await refuseAndRelease(commit.journal, attempt, error) };
  }

  switch (claimed.state) {
    case 'claimed':
      return {
        kind: 'held',
        sendBy: write.intent.resource.sandbox ? undefined : triedAt + SEND_WITHIN_MS,
      };
    case 'settled':
      return { kind: 'answered', answer: await replay(commit, attempt, claimed) };
    case 'limit-exceeded': {
      const limit = write.limits.find(({ counter }) => counter === claimed.counter);
      throw new Refusal('limit-exceeded', { rule: limit?.rule });
    }
    default:
      throw new Refusal(claimed.state);
  }
}

/** Answers from an earlier try of this very request. Without one it throws `refusal`. */
export async function replayOr(
  commit: Commit,
  write: Write,
  attempt: Attempt,
  refusal: unknown,
): Promise<Answer> {
  const claimed = await claim(commit, { ...write, replayOnly: true }, attempt);
  if (claimed.state === 'settled') return replay(commit, attempt, claimed);
  throw claimed.state === 'in-flight' ? new Refusal('in-flight') : refusal;
}

async function waitForTurn(
  { lines, signals }: Commit,
  { intent, presence }: Write,
  attempt: Attempt,
  tryClaim: () => Promise<Claimed>,
): Promise<Claimed> {
  const endsAt = performance.now() + intent.snapshot.timeouts.arbitration;
  let claimed = await tryClaim();
  const isBlocked = (): boolean =>
    claimed.state === 'in-flight' || claimed.state === 'resource-busy';
  if (isBlocked()) {
    await lines.join(claimed.state === 'in-flight' ? attempt.key : signalOf(attempt), () =>
      signals.until(
        signalOf(attempt),
        Math.max(0, endsAt - performance.now()),
        presence.signal,
        async () => {
          claimed = await tryClaim();
          return !isBlocked();
        },
      ),
    );
  }
  return claimed;
}

/** A rehearsal reaches the upstream too, so its claim carries a record as a dispatch does. */
function claim(
  { journal }: Commit,
  { intent, limits, replayOnly, trail }: Write,
  attempt: Attempt,
): Promise<Claimed> {
  const { id, key, digest, salt, turn, grant } = attempt;
  const rehearses = intent.resource.sandbox !== undefined;
  return journal.move(
    'claim',
    {
      attempt: id,
      key,
      digest,
      salt,
      turn,
      grant,
      replayOnly,
      charges: limits.length > 0 ? limits : undefined,
      to: rehearses ? 'claimed' : 'dispatching',
      leaseMs:
        (rehearses ? rehearsalTimeoutMs(intent) : intent.realm.routeTimeout) + LEASE_MARGIN_MS,
      details: JSON.stringify(attempt),
    },
    {
      locks: locksOf(attempt),
      entry: rehearses
        ? allowEntry(trail, 'sandbox', 'rehearsal')
        : allowEntry(trail, 'arbitration'),
    },
  );
}

/** Records the admission and uses up the grant. Returns the time by which the write must leave. */
export async function confirmDispatch(
  { journal }: Commit,
  { intent, trail }: Write,
  attempt: Attempt,
): Promise<number> {
  const sendBy = performance.now() + SEND_WITHIN_MS;
  const { id, key, turn, grant } = attempt;
  const leaseMs = intent.realm.routeTimeout + LEASE_MARGIN_MS;
  const { state } = await journal.move(
    'dispatch',
    { attempt: id, key, grant, leaseMs, details: JSON.stringify(attempt) },
    { locks: [key, turn, grant], entry: allowEntry(trail, 'arbitration') },
  );
  if (state !== 'dispatching') throw new Refusal(state);
  return sendBy;
}
