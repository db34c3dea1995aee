import { groupBy } from './facts.ts';
import type { Rule } from './rule.ts';

export const inTurn: Rule = {
  name: 'in-turn',
  title: 'No two writers overlapped on a resource',
  check({ evidence: { visits, writes }, arrivals }, violation) {
    const reads = visits.filter(({ result }) => result === 'read');
    const rehearsedAt = new Map(reads.map(({ requestId, began }) => [requestId, began]));
    // A write to a collection takes no turn, and an answer from the upstream's memory does no work.
    const turns = arrivals
      .filter(({ write, result }) => writes[write ?? -1]?.id !== undefined && result !== 'repeated')
      .map(({ requestId, path, began, ended = Infinity }) => ({
        requestId,
        path,
        // A rehearsal is worthless if another write comes between it and its own.
        began: Math.min(began, rehearsedAt.get(requestId) ?? began),
        ended,
      }));

    let handovers = 0;
    for (const [path, ofResource] of groupBy(turns, (turn) => turn.path)) {
      handovers += ofResource.length - 1;
      ofResource
        .toSorted((a, b) => a.began - b.began)
        .reduce((holder, next) => {
          if (next.began < holder.ended)
            violation(`${next.requestId} began on ${path} before ${holder.requestId} had ended.`);
          return next.ended > holder.ended ? next : holder;
        });
    }
    return { 'changes of writer': handovers };
  },
};
