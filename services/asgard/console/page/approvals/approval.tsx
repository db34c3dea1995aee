import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { ShownApproval } from '../../../calls/approvals.ts';
import type { Usage } from '../../../calls/usage.ts';
import { call } from '../api/http.ts';
import { useLoad } from '../api/use-load.ts';
import { Budget } from '../parts/budget.tsx';
import { formatTime } from '../parts/format.ts';
import { Badge, Facts } from '../parts/layout.tsx';
import { Loaded } from '../parts/states.tsx';
import { Text } from '../parts/text.tsx';
import { link, route } from '../route.ts';
import { isOffered } from '../session.ts';
import { Countdown } from './countdown.tsx';
import { Decision } from './decision.tsx';
import { Difference } from './difference.tsx';
import { Pager } from './pager.tsx';
import { SentRequest } from './sent-request.tsx';
import { useReading } from './use-reading.ts';

export const POLL_MS = 5000;

/** `listed` is the inbox's copy. While that is pending, the inbox keeps it current for both. */
export function Approval({
  id,
  listed,
  onDecided,
}: {
  id: string;
  listed: ShownApproval | undefined;
  onDecided: () => void;
}): VNode {
  const isInInbox = listed?.state === 'pending';
  const own = useLoad(
    id,
    (signal) => call<ShownApproval>(`/v1/approvals/${id}`, { signal }),
    (last) => (!isInInbox && last && isOpen(last) ? POLL_MS : undefined),
  );
  const wasInInbox = useRef(isInInbox);
  useEffect(() => {
    if (wasInInbox.current && !isInInbox) own.reload();
    wasInInbox.current = isInInbox;
  }, [isInInbox]);
  const isNewer = isInInbox && listed.votes.length > (own.value?.votes.length ?? -1);
  const reloadBoth = (): void => {
    own.reload();
    onDecided();
  };
  return (
    <section class="approval card" aria-label="Approval">
      <a class="back" href={link('approvals', route.value.query)}>
        ← All approvals
      </a>
      <Loaded from={isNewer ? { ...own, value: listed } : own} what="the approval">
        {(approval) => <Details approval={approval} onDecided={reloadBoth} />}
      </Loaded>
    </section>
  );
}

function isOpen({ state, used }: ShownApproval): boolean {
  return state === 'pending' || (state === 'approved' && !used);
}

function Details({
  approval,
  onDecided,
}: {
  approval: ShownApproval;
  onDecided: () => void;
}): VNode {
  const { state, request, requirements, votes, preview, expiresAt, createdAt } = approval;
  const reading = useReading(approval);
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  const budget = useLoad('budget', async (signal) => {
    if (!isOffered('records')) return undefined;
    const { budgets } = await call<Usage>('/v1/usage', { signal });
    return budgets.find(({ tenant }) => tenant === request.tenant);
  }).value;
  const approvals = votes.filter(({ decision }) => decision === 'approve').length;
  const [only] = requirements.length === 1 ? requirements : [];
  return (
    <>
      <div class="spread">
        <h2 ref={heading} tabIndex={-1}>
          <Text of={request.principal} /> <span class="muted">asks to</span> {request.action}{' '}
          <code>
            <Text of={request.resource} />
          </code>
        </h2>
        <Badge of={state} />
      </div>
      <Facts
        of={{
          Realm: <Text of={request.realm} />,
          Rule: requirements.map(({ rule }) => rule).join(', '),
          Quorum: only
            ? `${approvals} of ${only.quorum} from ${only.approvers.join(' or ')}`
            : requirements.map(({ rule, quorum, approvers }) => (
                <div>
                  {quorum} from {approvers.join(' or ')}, for {rule}
                </div>
              )),
          Time: isOpen(approval) && <Countdown to={expiresAt} />,
          Budget: budget && <Budget of={budget} />,
        }}
      />
      <Pager of={reading} />
      {preview && <Difference of={preview} reading={reading} />}
      <SentRequest of={request} page={reading.page} />
      {votes.length > 0 && (
        <ul class="rows" aria-label="Votes">
          {votes.map(({ approver, decision, at, reason }) => (
            <li>
              <span>
                <Badge of={decision} /> <Text of={approver} />
                {reason && (
                  <q>
                    <Text of={reason} />
                  </q>
                )}
              </span>
              <small class="muted">{formatTime(at)}</small>
            </li>
          ))}
        </ul>
      )}
      <Decision
        approval={approval}
        reading={reading}
        isOpen={isOpen(approval)}
        onDecided={onDecided}
      />
      <small class="spread muted">
        Asked {formatTime(createdAt)}
        {isOffered('records') && (
          <a href={link(`ledger/${request.requestId}`)}>Follow it in the ledger</a>
        )}
      </small>
    </>
  );
}
