import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LedgerRecord } from '../../../../core/ledger/record.ts';
import { call } from '../api/http.ts';
import { operate } from '../api/machine.ts';
import { useAction } from '../api/use-action.ts';
import { useLoad } from '../api/use-load.ts';
import { formatTime } from '../parts/format.ts';
import { Card } from '../parts/layout.tsx';
import { Loaded, Underway } from '../parts/states.tsx';
import { Text } from '../parts/text.tsx';
import { link } from '../route.ts';
import { isOffered } from '../session.ts';

const PATH = '/v1/outcomes?status=unknown&limit=5';

export function UnknownOutcomes(): VNode {
  const load = useLoad(PATH, (signal) =>
    call<{ outcomes: LedgerRecord[]; nextCursor: string | null }>(PATH, { signal }),
  );
  return (
    <Card title="Unknown outcomes">
      <Loaded from={load} what="outcomes">
        {({ outcomes, nextCursor }) =>
          outcomes.length === 0 ? (
            <p class="muted">None to resolve. A write whose answer is lost appears here.</p>
          ) : (
            <>
              <p class="muted">
                These writes may or may not have taken effect. Look in the upstream, then{' '}
                {isOffered('changes') ? 'say which.' : 'have an editor say which.'}
              </p>
              <ul class="rows">
                {outcomes.map((outcome) => (
                  <Outcome key={outcome.id} of={outcome} onResolved={load.reload} />
                ))}
              </ul>
              {nextCursor && <p class="muted">Older ones appear as these are resolved.</p>}
            </>
          )
        }
      </Loaded>
    </Card>
  );
}

function Outcome({ of: outcome, onResolved }: { of: LedgerRecord; onResolved: () => void }): VNode {
  const { outcomeId, requestId, principal, action: verb, resource, timestamp } = outcome;
  const [isOpen, setOpen] = useState(false);
  const action = useAction<void>();
  const resolve = (status: string): void =>
    action.run(() => operate('outcome.resolve', { outcomeId, status }).then(onResolved));
  return (
    <li>
      <span>
        <a href={link(`ledger/${requestId}`)}>
          {verb} <Text of={resource} />
        </a>{' '}
        <small class="muted">
          <Text of={principal} /> · {formatTime(timestamp)}
        </small>
      </span>
      {isOffered('changes') && (
        <button aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Resolve
        </button>
      )}
      {isOpen && (
        <div class="buttons whole">
          <button onClick={() => resolve('committed')}>It took effect</button>
          <button class="danger" onClick={() => resolve('failed')}>
            It did not: a retry may send it again
          </button>
        </div>
      )}
      <Underway action={action} />
    </li>
  );
}
