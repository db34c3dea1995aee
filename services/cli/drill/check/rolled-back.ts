import type { Rule } from './rule.ts';

export const rolledBack: Rule = {
  name: 'rolled-back',
  title: 'An older backup stops writes until acknowledged',
  check({ evidence: { rollback } }, violation) {
    if (!rollback) {
      violation('It was not tried, as the stack did not recover from an earlier fault.');
      return { tries: 0 };
    }
    const { beforeAcknowledging: tries, arrivals, wasAcknowledged, resumed } = rollback;
    if (arrivals > 0) violation(`${arrivals} writes reached the upstream after the restore.`);
    const last = tries.at(-1);
    if (last?.reason !== 'ledger-rolled-back')
      violation(`The last try got ${last?.reason ?? last?.status ?? 'no answer'}.`);
    if (!wasAcknowledged) violation('Asgard had no loss to acknowledge.');
    if (!resumed) violation('Writes did not resume once the loss was acknowledged.');
    return { tries: tries.length };
  },
};
