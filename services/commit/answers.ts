import { withoutPayload } from '../core/ledger/payload.ts';
import { allowEntry, refusalEntry } from '../core/ledger/record.ts';
import { problemAnswer, Refusal } from '../core/problems/refusal.ts';
import {
  headerOf,
  outcomeHeaders,
  type Answer,
  type Head,
  type Header,
} from '../core/request/answer.ts';
import { FRAMING_HEADERS } from '../core/request/headers.ts';
import { countDecision } from '../core/runtime/metrics.ts';
import type { Attempt } from '../core/store/attempt.ts';

import type { Settled } from '../core/store/moves.ts';
import { openAnswer } from '../core/store/stored-answer.ts';
import type { Commit } from './write.ts';

/** One invalid header would make Envoy drop all that follow it. */
const VALID_NAME = /^[!#$%&'*+.^_`|~\da-z-]+$/;
const VALID_VALUE = /^[\t -~\x80-\xff]*$/;

/** The head of the upstream's answer without what belongs to its connection, or would pass for our word. */
export function fromUpstream(answer: Head): Head {
  const ofConnection = (headerOf(answer, 'connection') ?? '').toLowerCase().split(/\s*,\s*/);
  const headers = answer.headers.filter(
    ([name, value]) =>
      VALID_NAME.test(name) &&
      VALID_VALUE.test(value) &&
      !FRAMING_HEADERS.has(name) &&
      !ofConnection.includes(name) &&
      !/^(x-norngate-|x-envoy-|idempotent-replayed$)/.test(name),
  );
  return { status: answer.status, headers };
}

/** Answers a retry from what its key's first try left. */
export async function replay(
  { journal, keyring }: Commit,
  { key, trail }: Attempt,
  settled: Settled,
): Promise<Answer> {
  const { outcomeId, status, sealedAnswer } = settled;
  if (sealedAnswer === null) {
    const refusal = new Refusal(status === 'unknown' ? 'outcome-unknown' : 'outcome-expired');
    // The answer may have been erased, and this request would bring the subject's bytes back.
    await journal.record({ ...refusalEntry(withoutPayload(trail), refusal), outcomeId });
    return withoutAnswer(refusal, trail.requestId, outcomeId);
  }
  const stored = openAnswer(keyring, key, Buffer.from(sealedAnswer, 'base64'));
  await journal.record({ ...allowEntry(trail, 'arbitration', 'replayed'), outcomeId });
  return allowed(
    { ...stored, headers: [['idempotent-replayed', 'true'], ...stored.headers] },
    trail.requestId,
    outcomeId,
  );
}

export function allowed<T extends Head>(answer: T, requestId: string, outcomeId?: string): T {
  countDecision('arbitration', 'allow');
  const ours: Header[] = [
    ['x-norngate-request-id', requestId],
    ['x-norngate-verdict', 'allow'],
    ...(outcomeId ? outcomeHeaders(outcomeId) : []),
  ];
  return { ...answer, headers: [...ours, ...answer.headers] };
}

/** For a write that has an outcome, but no answer to give. */
export function withoutAnswer(refusal: Refusal, requestId: string, outcomeId: string): Answer {
  countDecision(refusal.gate, refusal.decision, refusal.reason);
  const problem = problemAnswer(refusal, requestId);
  return { ...problem, headers: [...problem.headers, ...outcomeHeaders(outcomeId)] };
}
