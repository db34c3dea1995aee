import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  allowEntry,
  refusalEntry,
  type Entry,
  type OutcomeFields,
  type OutcomeStatus,
  type Trail,
} from '../core/ledger/record.ts';
import { refuse } from '../core/ledger/refuse.ts';
import { asRefusal } from '../core/problems/refusal.ts';
import type { Answer } from '../core/request/answer.ts';
import { requestDigest, resourceName } from '../core/request/intent.ts';
import { sha256Hex } from '../core/runtime/digest.ts';
import type { Journal } from '../core/store/journal.ts';
import type { Moves } from '../core/store/moves.ts';
import type { Write } from './write.ts';

const RETRY_PAUSE_MS = 200;
/** After this the attempt is left to recovery, which knows less and may have to say `unknown`. */
const RETRY_FOR_MS = 5 * 60_000;

/** One try at one key. It is stored with the claim, so that any replica can end it. */
export interface Attempt {
  readonly v: 1;
  readonly id: string;
  readonly key: string;
  readonly digest: string;
  readonly salt: string;
  /** The resource that it holds. A write to a collection holds none, unless it is rehearsed. */
  readonly turn: string | undefined;
  readonly counters: readonly string[];
  readonly grant: string | undefined;
  readonly trail: Trail;
}

export interface Outcome {
  readonly outcomeId: string;
  readonly status: OutcomeStatus;
  /** Absent if the answer was lost or too large to read. */
  readonly body?: Buffer;
  readonly sealedAnswer?: string;
  /** For a lost answer: how long the upstream may still be working on the write. */
  readonly holdMs?: number;
}

export function newAttempt({ intent, key, limits, grant, trail }: Write): Attempt {
  return {
    v: 1,
    id: randomUUID(),
    key,
    digest: requestDigest(intent),
    salt: randomUUID(),
    turn:
      intent.id === '' && !intent.resource.sandbox
        ? undefined
        : sha256Hex(`${intent.realm.name}/${resourceName(intent)}`),
    counters: limits.map(({ counter }) => counter),
    grant: grant?.id,
    trail,
  };
}

export function locksOf({ key, turn, grant, counters }: Attempt): (string | undefined)[] {
  return [key, turn, grant, ...counters];
}

/** What those who wait for this attempt listen for. */
export function signalOf({ key, turn }: Attempt): string {
  return turn ?? key;
}

/** Stores the answer and records the outcome in one transaction. False if the attempt was over. */
export async function settle(
  journal: Journal,
  attempt: Attempt,
  outcome: Outcome,
): Promise<boolean> {
  const { id, key, turn, salt, trail } = attempt;
  const { outcomeId, status, body, sealedAnswer, holdMs } = outcome;
  const entry: Entry & OutcomeFields = {
    ...allowEntry(trail, 'arbitration', holdMs === undefined ? null : 'outcome-unknown'),
    kind: 'outcome',
    outcomeId,
    status,
    billable: status === 'committed',
    requestDigest: `sha256:${sha256Hex(salt + attempt.digest)}`,
    responseDigest: body ? `sha256:${sha256Hex(salt, body)}` : null,
    approvedBy: trail.approvedBy ?? [],
  };
  const args = {
    key,
    attempt: id,
    signal: signalOf(attempt),
    outcomeId,
    status,
    sealedAnswer,
    holdMs,
  };
  const { applied } = await journal.move('settle', args, { locks: [key, turn], entry });
  return applied === true;
}

/** Frees the key of an attempt that provably did nothing. False if the attempt was over. */
export async function release(
  journal: Journal,
  attempt: Attempt,
  entry: Entry,
  from: Moves['release']['args']['from'] = ['claimed', 'dispatching'],
): Promise<boolean> {
  const { id, key, counters, grant } = attempt;
  const voidGrant = entry.reason === 'precondition-failed';
  const args = { key, attempt: id, signal: signalOf(attempt), from, counters, grant, voidGrant };
  const { applied } = await journal.move('release', args, { locks: locksOf(attempt), entry });
  return applied === true;
}

export function refuseAndRelease(
  journal: Journal,
  attempt: Attempt,
  error: unknown,
): Promise<Answer> {
  const refusal = asRefusal(error, attempt.trail.requestId);
  if (refusal.reason === 'database-unavailable') {
    void keepTrying(() => release(journal, attempt, refusalEntry(attempt.trail, refusal)));
  }
  const record = async (entry: Entry): Promise<void> => {
    if (!(await insist(() => release(journal, attempt, entry)))) await journal.record(entry);
  };
  return refuse({ record }, attempt.trail, refusal);
}

/** A move that ends an attempt. If it fails, the caller is refused, but the move is not given up. */
export function insist(move: () => Promise<boolean>): Promise<boolean> {
  return move().catch((error: unknown) => {
    void keepTrying(move);
    throw error;
  });
}

async function keepTrying(move: () => Promise<boolean>): Promise<void> {
  const giveUpAt = performance.now() + RETRY_FOR_MS;
  while (performance.now() < giveUpAt) {
    try {
      await move();
      return;
    } catch {
      await sleep(RETRY_PAUSE_MS);
    }
  }
}
