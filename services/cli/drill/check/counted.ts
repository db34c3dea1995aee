import { budgetCounter } from '../../../core/store/moves.ts';
import { LIMIT_RULE, TENANT } from '../config.ts';
import { AGENT_SHARES, type Write } from '../workload.ts';
import { groupBy, type Facts } from './facts.ts';
import type { Rule } from './rule.ts';

export const counted: Rule = {
  name: 'counted',
  title: 'Limits and budgets add up',
  check(facts, violation) {
    const { writes, replies, remains, allowances } = facts.evidence;
    const compare = (counter: string, due: number, most: number): void => {
      const { total = 0, charged = 0 } =
        remains.counters.find(({ name }) => name === counter) ?? {};
      if (due > most) violation(`${counter} allows ${most}, and ${due} was spent.`);
      if (total !== due || charged !== due)
        violation(`${counter} stands at ${total}, with charges of ${charged}, but ${due} is due.`);
    };

    const payments = writes.filter(({ type }) => type === 'payment');
    const charged = chargedAmong(facts, payments);
    for (const name of Object.keys(AGENT_SHARES)) {
      const own = charged.filter(({ agent }) => agent === name);
      const due = own.reduce((sum, { body }) => sum + body.amount, 0);
      compare(`limit/${LIMIT_RULE}/principal/${name}`, due, allowances.limit);
    }

    const approvals = groupBy(
      facts.records.filter(({ kind }) => kind === 'approval'),
      ({ approvalId }) => approvalId,
    );
    // The budget comes back only for an approval that expired with nobody having decided it.
    const spent = [...approvals.values()].filter((records) => records[1]?.reason !== 'expired');
    compare(budgetCounter(TENANT), spent.length, allowances.budget);

    const uses = facts.arrivals
      .filter(({ result }) => result === 'acted')
      .flatMap(({ requestId }) => facts.outcomeOf(requestId)?.approvalId ?? []);
    for (const [approvalId, { length }] of groupBy(uses, (id) => id))
      if (length > 1) violation(`${approvalId} was used for ${length} effects.`);

    const refusals = replies.filter(
      ({ reason }) => reason === 'limit-exceeded' || reason === 'budget-exhausted',
    );
    return { payments: payments.length, approvals: approvals.size, refusals: refusals.length };
  },
};

/** Those that acted, and those of which the gate cannot know that they did nothing. */
function chargedAmong(facts: Facts, payments: readonly Write[]): Write[] {
  const outcomesTold = groupBy(
    facts.evidence.replies.filter(({ outcomeId }) => outcomeId),
    ({ write }) => write,
  );
  return payments.filter(({ body: { write } }) => {
    const requests = [
      ...(facts.arrivalsByWrite.get(write) ?? []),
      ...(outcomesTold.get(write) ?? []),
    ];
    const keepsCharge = requests.some((each) => {
      const outcome =
        'status' in each
          ? facts.outcomes.get(each.outcomeId ?? '')
          : facts.outcomeOf(each.requestId);
      return outcome && !facts.isFreed(outcome);
    });
    return keepsCharge || facts.effectsOf(write).length > 0;
  });
}
