import type { PublicKey } from '../../../core/ledger/keys.ts';
import { leafHash } from '../../../core/ledger/merkle.ts';
import { verifyReceipt } from '../../../core/ledger/receipt.ts';
import type { Receipt } from '../../../core/ledger/record-schema.ts';
import { canonicalJson } from '../../../core/json/canonical-json.ts';
import { isAudited, type Reply } from '../evidence.ts';
import type { Facts, Outcome } from './facts.ts';
import type { Rule } from './rule.ts';

export const answered: Rule = {
  name: 'answered',
  title: 'Every answer has its outcome and receipt',
  check(facts, violation) {
    const { replies, receipts, keys, settings } = facts.evidence;
    const audited = new Set<string | undefined>();
    for (const reply of replies) {
      if (isAudited(reply, settings.receipts)) audited.add(reply.outcomeId);
      const flaw = flawOfReply(facts, reply);
      if (flaw)
        violation(`Write ${reply.write} got a ${reply.status} (${reply.requestId}) ${flaw}.`);
    }

    const receiptsById = new Map(receipts.map((receipt) => [receipt.outcomeId, receipt]));
    for (const outcome of facts.outcomes.values()) {
      const { outcomeId, requestId, status, resolvedBy = 'a gate' } = outcome;
      if (status !== 'unknown' && hasActed(facts, outcome) !== (status === 'committed'))
        violation(`Of ${requestId}, ${resolvedBy} says ${status}. The upstream's log does not.`);
      if (audited.has(outcomeId) && !isReceiptOf(outcome, receiptsById.get(outcomeId), keys))
        violation(`${outcomeId} has no genuine receipt.`);
    }
    for (const { requestId, result } of facts.arrivals)
      if (result === 'acted' && isDisowned(facts, requestId))
        violation(`${requestId} acted, and was recorded as if it had not.`);
    return { answers: replies.length, outcomes: facts.outcomes.size, receipts: audited.size };
  },
};

function flawOfReply(facts: Facts, reply: Reply): string | undefined {
  const { write, status, requestId, outcomeId, body } = reply;
  // A gate that cannot reach Postgres has no way to record that, and neither has Envoy.
  if (status === 503) return undefined;
  if (facts.recordsOf(requestId).length === 0) return 'that has no record';
  if (outcomeId === undefined)
    return body === undefined || status === 429 ? undefined : 'that names no outcome';
  const outcome = facts.outcomes.get(outcomeId);
  if (!outcome) return `whose outcome ${outcomeId} is not in the ledger`;
  if (body === undefined) return undefined;

  // A later try that the upstream refuses names the outcome that still stands.
  const isRefusedAgain = facts
    .recordsOf(requestId)
    .some(({ reason }) => reason === 'upstream-declined');
  const [visit] =
    facts.arrivalsByRequest.get((isRefusedAgain && requestId) || outcome.requestId) ?? [];
  if (visit?.write !== write || visit.answer?.status !== status || visit.answer.body !== body)
    return 'that is not what the upstream answered';
  const due = status < 300 ? 'committed' : status < 500 && !isRefusedAgain ? 'failed' : 'unknown';
  return outcome.status === due ? undefined : `whose outcome says ${outcome.status}`;
}

/** By this request, or by an earlier one that the outcome speaks for. */
function hasActed(facts: Facts, { requestId, supersedes, index }: Outcome): boolean {
  const [visit] = facts.arrivalsByRequest.get(requestId) ?? [];
  if (visit?.result === 'acted') return true;
  if (visit?.result === 'repeated') return facts.effectsOf(visit.write).length > 0;
  const earlier = facts.outcomes.get(supersedes ?? '');
  return earlier !== undefined && earlier.index < index && hasActed(facts, earlier);
}

/** Its attempt has ended without an outcome, which gives its key and its charges back. */
function isDisowned(facts: Facts, requestId: string): boolean {
  const records = facts.recordsOf(requestId);
  return !facts.outcomeOf(requestId) && records.some(({ decision }) => decision !== 'allow');
}

function isReceiptOf(
  outcome: Outcome,
  receipt: Receipt | undefined,
  keys: readonly PublicKey[],
): boolean {
  return (
    receipt?.hash === `sha256:${leafHash(canonicalJson(outcome))}` &&
    receipt.status === outcome.status &&
    verifyReceipt(receipt, keys)
  );
}
