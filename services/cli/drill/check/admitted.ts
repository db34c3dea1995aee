import type { LedgerRecord } from '../../../core/ledger/record.ts';
import type { Visit } from '../evidence.ts';
import { groupBy, isDispatch, isRehearsal, type Facts } from './facts.ts';
import type { Rule } from './rule.ts';

type Grants = ReadonlyMap<string | undefined, LedgerRecord[]>;

export const admitted: Rule = {
  name: 'admitted',
  title: 'No effect without a prior admission',
  check(facts, violation) {
    const grants = groupBy(
      facts.records.filter(({ kind, decision }) => kind === 'approval' && decision === 'allow'),
      ({ approvalId }) => approvalId,
    );
    for (const visit of facts.evidence.visits) {
      const flaw = flawOf(facts, grants, visit);
      if (flaw) violation(`${visit.requestId} reached ${visit.path} ${flaw}.`);
    }
    const deliveries = facts.arrivals.length;
    return { deliveries, rehearsals: facts.evidence.visits.length - deliveries };
  },
};

function flawOf(facts: Facts, grants: Grants, visit: Visit): string | undefined {
  const isRead = visit.result === 'read';
  const record = facts.recordsOf(visit.requestId).find(isRead ? isRehearsal : isDispatch);
  if (!record) return 'without a record';
  if (Date.parse(record.timestamp) > visit.arrivedAt) return 'before its record';
  if (`/${record.realm}/${record.resource?.replace(':', '/')}` !== visit.path)
    return `on a record for ${record.resource}`;
  if (isRead) return undefined;

  const write = facts.evidence.writes[visit.write ?? -1];
  if (!write || write.agent !== record.principal) return `with no write of ${record.principal}`;
  if (facts.arrivalsByRequest.get(visit.requestId)?.[0] !== visit) return 'twice on one record';
  if (['forbidden', 'denied', 'ignored'].includes(write.body.fate))
    return `though it was ${write.body.fate}`;
  const isGranted = grants.get(record.approvalId)?.some(({ index }) => index < record.index);
  return write.type === 'refund' && !isGranted ? 'without an approval' : undefined;
}
