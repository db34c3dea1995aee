import type { VNode } from 'preact';
import type { ShownApproval } from '../../../calls/approvals.ts';
import { call } from '../api/http.ts';
import { useLoad } from '../api/use-load.ts';
import { PageHead, Tabs } from '../parts/layout.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { link, route, withQuery } from '../route.ts';
import { Approval, POLL_MS } from './approval.tsx';
import { Inbox } from './inbox.tsx';

const STATES = { pending: 'Waiting', approved: 'Approved', denied: 'Denied', expired: 'Expired' };
const PAGE_SIZE = '25';

interface Listing {
  readonly approvals: readonly ShownApproval[];
  readonly nextCursor: string | null;
}

export function Approvals(): VNode {
  const { id, query } = route.value;
  const { state = 'pending', cursor } = query;
  const path = withQuery('/v1/approvals', { state, cursor, limit: PAGE_SIZE });
  const inbox = useLoad(
    path,
    (signal) => call<Listing>(path, { signal }),
    () => (state === 'pending' ? POLL_MS : undefined),
  );
  const listed = inbox.value?.approvals.find(({ approvalId }) => approvalId === id);
  return (
    <div class={`approvals ${id ? 'is-open' : ''}`}>
      <PageHead
        title="Approvals"
        aside={
          <Tabs
            label="State"
            current={state}
            options={STATES}
            hrefOf={(each) => link('approvals', { state: each })}
          />
        }
      >
        Requests that a rule holds until people have decided.
      </PageHead>
      <div class="inbox stack">
        <Loaded from={inbox} what="approvals">
          {({ approvals, nextCursor }) => (
            <>
              <Inbox
                key={path}
                of={approvals}
                empty={
                  <Empty
                    title={
                      state === 'pending' ? 'Nothing is waiting for you' : `Nothing is ${state}`
                    }
                  >
                    {state === 'pending'
                      ? 'Leave this open: a held request appears here within seconds.'
                      : 'Choose Waiting for those that need a decision.'}
                  </Empty>
                }
              />
              {nextCursor && (
                <a class="button" href={link('approvals', { state, cursor: nextCursor })}>
                  Older
                </a>
              )}
            </>
          )}
        </Loaded>
      </div>
      {id && <Approval key={id} id={id} listed={listed} onDecided={inbox.reload} />}
    </div>
  );
}
