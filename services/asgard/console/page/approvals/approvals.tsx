import type { VNode } from 'preact';
import type { ShownApproval } from '../../../calls/approvals.ts';
import { call } from '../api/http.ts';
import { useLoad } from '../api/use-load.ts';
import { formatTime } from '../parts/format.ts';
import { Badge, PageHead, Tabs } from '../parts/layout.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { Text } from '../parts/text.tsx';
import { link, route, withQuery } from '../route.ts';
import { Approval, POLL_MS } from './approval.tsx';
import { Countdown } from './countdown.tsx';

const STATES = { pending: 'Waiting', approved: 'Approved', denied: 'Denied', expired: 'Expired' };
const PAGE_SIZE = '25';
/** Of a body, in the inbox. The approval itself shows all of it. */
const GLIMPSE_LENGTH = 80;

interface Inbox {
  readonly approvals: readonly ShownApproval[];
  readonly nextCursor: string | null;
}

export function Approvals(): VNode {
  const { id, query } = route.value;
  const { state = 'pending', cursor } = query;
  const path = withQuery('/v1/approvals', { state, cursor, limit: PAGE_SIZE });
  const inbox = useLoad(
    path,
    (signal) => call<Inbox>(path, { signal }),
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
              {approvals.length === 0 ? (
                <Empty
                  title={state === 'pending' ? 'Nothing is waiting for you' : `Nothing is ${state}`}
                >
                  {state === 'pending'
                    ? 'Leave this open: a held request appears here within seconds.'
                    : 'Choose Waiting for those that need a decision.'}
                </Empty>
              ) : (
                <ul aria-label="Inbox">
                  {approvals.map((approval) => (
                    <Item key={approval.approvalId} approval={approval} />
                  ))}
                </ul>
              )}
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

function Item({ approval }: { approval: ShownApproval }): VNode {
  const { approvalId, state, request, createdAt, expiresAt } = approval;
  const { body = '' } = request;
  return (
    <li>
      <a
        href={link(`approvals/${approvalId}`, route.value.query)}
        aria-current={approvalId === route.value.id}
      >
        <span class="spread">
          <strong>
            <Text of={request.principal} />
          </strong>
          {state === 'pending' ? (
            <span class="badge wary">
              <Countdown to={expiresAt} />
            </span>
          ) : (
            <Badge of={state} />
          )}
        </span>
        <span class="clipped">
          {request.action} <Text of={request.resource} />
        </span>
        <code class="clipped muted">
          <Text of={body.length > GLIMPSE_LENGTH ? `${body.slice(0, GLIMPSE_LENGTH)}…` : body} />
        </code>
        <small class="muted">{formatTime(createdAt)}</small>
      </a>
    </li>
  );
}
