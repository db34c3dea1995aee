import { ROUTE_TIMEOUT_MS } from '../config.ts';
import { groupBy, isDispatch, type Facts } from './facts.ts';
import type { Rule } from './rule.ts';

export const inTurn: Rule = {
  name: 'in-turn',
  title: 'No two writers overlapped on a resource',
  check(facts, violation) {
    const { visits, writes } = facts.evidence;
    const reads = new Map(
      visits.filter(({ result }) => result === 'read').map((read) => [read.requestId, read]),
    );
    const turns = facts.arrivals
      // A write to a collection takes no turn.
      .filter(({ write }) => writes[write ?? -1]?.id !== undefined)
      .filter(({ result }) => result !== 'repeated' && result !== 'stale')
      // A rehearsal is worthless if another write comes between it and its own.
      .map((visit) => ({
        ...(reads.get(visit.requestId) ?? visit),
        ended: visit.ended ?? Infinity,
      }));

    let handovers = 0;
    for (const [path, ofResource] of groupBy(turns, (turn) => turn.path)) {
      handovers += ofResource.length - 1;
      ofResource
        .toSorted((a, b) => a.began - b.began)
        .reduce((holder, next) => {
          if (next.began < holder.ended && next.arrivedAt < heldUntil(facts, holder.requestId))
            violation(`${next.requestId} began on ${path} before ${holder.requestId} had ended.`);
          return next.ended > holder.ended ? next : holder;
        });
    }
    return { 'changes of writer': handovers };
  },
};

/** A write whose answer is lost keeps its resource only until its delivery's deadline. */
function heldUntil(facts: Facts, requestId: string): number {
  const dispatch = facts.recordsOf(requestId).find(isDispatch);
  const isLost = facts.outcomeOf(requestId)?.reason === 'outcome-unknown';
  return dispatch && isLost ? Date.parse(dispatch.timestamp) + ROUTE_TIMEOUT_MS : Infinity;
}
