import { Frontier, leafHash } from '../../../core/ledger/merkle.ts';
import { ExportVerifier, trusted } from '../../../core/ledger/verify.ts';
import type { Rule } from './rule.ts';

export const verified: Rule = {
  name: 'verified',
  title: 'The ledger verifies',
  check({ evidence: { ledger, keys, checkpoints }, records }, violation) {
    const verifier = new ExportVerifier(keys);
    for (const line of ledger) verifier.add(Buffer.from(line));
    const result = verifier.finish();
    if (!result.verified) violation(result.fault);

    // The verifier compares with one earlier checkpoint. This is one pass for all of them.
    const earlier = checkpoints.flatMap((note) => {
      const checkpoint = trusted('An earlier checkpoint', note, keys);
      if ('fault' in checkpoint) violation(checkpoint.fault);
      return 'fault' in checkpoint ? [] : [checkpoint];
    });
    const tree = new Frontier();
    for (const { size, root } of earlier.toSorted((a, b) => a.size - b.size)) {
      for (const line of ledger.slice(tree.size, size)) tree.add(leafHash(line));
      if (tree.root !== root) violation(`It does not extend its checkpoint at ${size} records.`);
    }

    const repeats = records.length - new Set(records.map(({ id }) => id)).size;
    if (repeats > 0) violation(`${repeats} records are in it twice.`);
    return { records: verifier.count, checkpoints: checkpoints.length };
  },
};
