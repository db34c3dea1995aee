import { newEntry, newId, type OutcomeStatus } from '../core/ledger/record.ts';
import { Refusal } from '../core/problems/refusal.ts';
import type { Answer } from '../core/request/answer.ts';
import { insist, release, type Attempt } from '../core/store/attempt.ts';
import { sealAnswer } from '../core/store/stored-answer.ts';
import { outgoingHeaders, reachesUpstream } from '../core/upstream/headers.ts';
import { send, statusOf, type Sent } from '../core/upstream/send.ts';
import { allowed, fromUpstream, withoutAnswer } from './answers.ts';
import { settle } from './endings.ts';
import type { Commit, Write } from './write.ts';

/** A larger answer is not read to its end. The caller gets the outcome's id without it. */
const MAX_ANSWER_BYTES = 16 * 1024 * 1024;
/** With these an upstream says that it did not look at the request. */
const DECLINED = [401, 429];

export interface Delivery {
  readonly sent: Sent;
  /** Until when the upstream may be working on it, on the `performance` clock. */
  readonly deadline: number;
}

interface Terms {
  readonly ifMatch: string | undefined;
  readonly sendBy: number;
}

/** Sends the write, once. Throws only if no byte of it left. */
export async function sendWrite(
  { secrets }: Commit,
  write: Write,
  { ifMatch, sendBy }: Terms,
): Promise<Delivery> {
  const { intent, trail, key, presence } = write;
  const { realm, request } = intent;
  const headers = outgoingHeaders(intent, trail.requestId, secrets, (name) =>
    reachesUpstream(realm, name),
  );
  headers.set('idempotency-key', key);
  if (ifMatch && (headers.get('if-match') ?? '*') === '*') headers.set('if-match', ifMatch);

  // Envoy may have told the caller that the gate is down. Then nothing may happen after all.
  let withheld: Refusal | undefined;
  const maySend = (): boolean => {
    if (presence.isGone) withheld = new Refusal('caller-gone');
    else if (performance.now() > sendBy) withheld = new Refusal('never-sent');
    return !withheld;
  };
  const deadline = performance.now() + realm.routeTimeout;
  const sent = await send({
    origin: realm.upstream,
    method: request.method,
    target: request.target,
    headers,
    body: request.body,
    timeoutMs: realm.routeTimeout,
    maxAnswerBytes: MAX_ANSWER_BYTES,
    maySend,
  });
  if (sent.kind === 'never-sent') throw withheld ?? new Refusal('never-sent');
  return { sent, deadline };
}

/** Commits what came of the write. Only then does the caller hear of it. */
export async function settleWrite(
  { journal, keyring }: Commit,
  attempt: Attempt,
  { sent, deadline }: Delivery,
): Promise<Answer> {
  const { trail } = attempt;
  const answer = sent.kind === 'answered' ? fromUpstream(sent.answer) : undefined;
  if (answer && DECLINED.includes(answer.status)) {
    const entry = newEntry(trail, {
      kind: 'decision',
      gate: 'arbitration',
      decision: null,
      reason: 'upstream-declined',
    });
    await insist(() => release(journal, attempt, entry));
    return allowed(answer, trail.requestId);
  }

  const httpStatus = statusOf(sent);
  const outcome = {
    outcomeId: newId('out'),
    status: httpStatus ? outcomeStatus(httpStatus) : 'unknown',
    body: answer?.body,
    sealedAnswer: answer && sealAnswer(keyring, attempt.key, answer),
    holdMs: httpStatus ? undefined : Math.max(0, deadline - performance.now()),
  } as const;
  // Not applied means that recovery was quicker, and has recorded `unknown`.
  if (!(await insist(() => settle(journal, attempt, outcome))))
    throw new Refusal('outcome-unknown');

  if (answer) return allowed(answer, trail.requestId, outcome.outcomeId);
  const refusal =
    sent.kind === 'lost'
      ? new Refusal('outcome-unknown', {
          type: sent.timedOut ? 'upstream-timeout' : 'upstream-unavailable',
        })
      : new Refusal('outcome-expired');
  return withoutAnswer(refusal, trail.requestId, outcome.outcomeId);
}

/** A rehearsal that took effect has used its key, its charges and its one effect. */
export async function settleUnasked(
  { journal }: Commit,
  attempt: Attempt,
  refusal: Refusal,
): Promise<Answer> {
  const outcome = { outcomeId: newId('out'), status: 'unknown', refusal } as const;
  if (!(await insist(() => settle(journal, attempt, outcome)))) throw refusal;
  return withoutAnswer(refusal, attempt.trail.requestId, outcome.outcomeId);
}

function outcomeStatus(httpStatus: number): OutcomeStatus {
  if (httpStatus < 300 || httpStatus === 303) return 'committed';
  return httpStatus < 500 ? 'failed' : 'unknown';
}
