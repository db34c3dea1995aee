import { isDispatch, isRehearsal } from './facts.ts';
import type { Rule } from './rule.ts';

export const finished: Rule = {
  name: 'finished',
  title: 'Nothing stays stuck',
  check({ evidence: { blows, writes, replies, remains }, recordsByRequest }, violation) {
    for (const { fault, recoveryMs } of blows)
      if (recoveryMs === undefined) violation(`The stack did not recover from: ${fault}.`);
    for (const what of remains.unfinished) violation(`In Postgres, ${what}.`);

    const lastReplies = new Map(replies.map((reply) => [reply.write, reply]));
    for (const [number, { tookMs }] of writes.entries()) {
      const last = lastReplies.get(number);
      const told = last ? `${last.status} ${last.reason ?? last.body}` : 'nothing';
      if (tookMs === undefined) violation(`Write ${number} got no final answer, last ${told}.`);
    }

    for (const [requestId, records] of recordsByRequest) {
      const last = records.at(-1);
      if (last && (isDispatch(last) || isRehearsal(last)))
        violation(`${requestId} was admitted, and the ledger has no end to it.`);
    }
    return { writes: writes.length, requests: recordsByRequest.size, recoveries: blows.length };
  },
};
