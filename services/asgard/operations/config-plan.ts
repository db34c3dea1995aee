import { z } from 'zod';
import { recordedVerdict, rejudge, type PolicyVerdict } from '../../core/policy/rejudge.ts';
import { timeInput } from '../call.ts';
import { recordedRequests } from '../ledger/requests.ts';
import { compileInput, documents, MAX_DOCUMENTS_BYTES } from './documents.ts';
import { defineOperation } from './operation.ts';

const MAX_REQUESTS = 1_000_000;
const MAX_EXAMPLES = 5;

/** The requests that would go from one verdict to another, by the same rules. */
export interface Flip {
  readonly from: PolicyVerdict;
  readonly to: PolicyVerdict;
  count: number;
  /** Request ids, newest first. */
  readonly examples: string[];
}

export const configPlan = defineOperation({
  id: 'config.plan',
  description: 'Show which recorded requests a configuration would judge otherwise',
  safety: 'read_only',
  roles: ['norngate:admin'],
  maxInputBytes: MAX_DOCUMENTS_BYTES,
  input: z.strictObject({
    documents,
    limit: z
      .int()
      .min(1)
      .max(MAX_REQUESTS)
      .default(100_000)
      .describe('How many of the newest requests'),
    from: timeInput.optional(),
  }),
  async run(asgard, { limit, from, ...input }) {
    const snapshot = compileInput(input.documents);
    const flips = new Map<string, Flip>();
    const unjudgedBy = { erased: 0, withheld: 0, 'too-slow': 0 };
    let [requests, flipped] = [0, 0];
    await asgard.drain();
    for await (const { record, payload } of recordedRequests(asgard, from)) {
      const before = recordedVerdict(record);
      if (!before) continue;
      const after = payload ? rejudge(snapshot, record, payload) : 'erased';
      if (typeof after === 'string') {
        unjudgedBy[after]++;
      } else if (after.verdict !== before.verdict) {
        const name = JSON.stringify([before, after]);
        const flip = flips.get(name) ?? { from: before, to: after, count: 0, examples: [] };
        flips.set(name, flip);
        if (flip.count++ < MAX_EXAMPLES) flip.examples.push(record.requestId);
        flipped++;
      }
      if (++requests === limit) break;
    }
    return {
      snapshot: snapshot.hash,
      requests,
      flipped,
      flips: [...flips.values()].toSorted((a, b) => b.count - a.count),
      unjudged: Object.values(unjudgedBy).reduce((sum, count) => sum + count),
      unjudgedBy,
    };
  },
});
