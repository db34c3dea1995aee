import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Preview } from '../../../../core/store/approval-payload.ts';
import { counted } from '../parts/format.ts';
import { JsonBlock } from '../parts/text.tsx';
import type { Reading } from './use-reading.ts';
import { ValueRows } from './value-rows.tsx';

export function Difference({ of, reading }: { of: Preview; reading: Reading }): VNode {
  const [isWholeShown, setWholeShown] = useState(false);
  const rows = reading.page.filter(({ part }) => part === 'changes');
  return (
    <div class="stack">
      <h3>{summaryOf(of, reading)}</h3>
      {reading.hasInexactNumber && (
        <p class="notice wary">
          The body has a number that Before and After cannot show exactly. They may round it, put it
          in quotes or miss its change. Go by the request, which has it as it was written.
        </p>
      )}
      {rows.length > 0 && (
        <table class="values" aria-label="Changes">
          <thead>
            <tr>
              <th>Field</th>
              <th>Before</th>
              <th>After</th>
            </tr>
          </thead>
          <ValueRows of={rows} tones={['bad', 'good']} />
        </table>
      )}
      <details onToggle={({ currentTarget }) => setWholeShown(currentTarget.open)}>
        <summary>The whole resource, as it would be</summary>
        {isWholeShown && <JsonBlock of={of.after} />}
      </details>
    </div>
  );
}

function summaryOf({ changed }: Preview, reading: Reading): string {
  const { changes, isComplete, hasInexactNumber } = reading;
  // The empty pointer stands for more than could be listed, and redacted fields may be among them.
  const isExact = isComplete && !hasInexactNumber && !changed.includes('');
  if (changes === 0)
    return isExact ? 'The rehearsal changed nothing' : 'The rehearsal may have missed a change';
  return `${isExact ? '' : 'At least '}${counted(changes, 'change')}, as rehearsed`;
}
