import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { ShownApproval } from '../../../calls/approvals.ts';
import { formatTime } from '../parts/format.ts';
import { Badge } from '../parts/layout.tsx';
import { Text } from '../parts/text.tsx';
import { link, route } from '../route.ts';
import { Countdown } from './countdown.tsx';

/** Of a body. The approval itself shows all of it. */
const GLIMPSE_LENGTH = 80;
const MAX_KEPT = 100;

/** No row moves from under the pointer: a new one comes last, and one that has left stays. */
export function Inbox({ of, empty }: { of: readonly ShownApproval[]; empty: VNode }): VNode {
  const kept = useRef(new Map<string, ShownApproval>()).current;
  const [, setRefreshes] = useState(0);
  for (const approval of of)
    if (kept.has(approval.approvalId) || kept.size < MAX_KEPT)
      kept.set(approval.approvalId, approval);
  if (kept.size === 0) return empty;
  const rows = [...kept.values()];
  const unshown = of.filter((approval) => !rows.includes(approval)).length;
  const refresh = (): void => {
    kept.clear();
    setRefreshes((count) => count + 1);
  };
  return (
    <>
      <ul aria-label="Inbox">
        {rows.map((approval) => (
          <Item key={approval.approvalId} approval={approval} hasLeft={!of.includes(approval)} />
        ))}
      </ul>
      {rows.some((approval, at) => approval !== of[at]) && (
        <button class="refresh" onClick={refresh}>
          Refresh the list{unshown > 0 && `: ${unshown} more`}
        </button>
      )}
    </>
  );
}

function Item({ approval, hasLeft }: { approval: ShownApproval; hasLeft: boolean }): VNode {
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
          {state === 'pending' && !hasLeft ? (
            <span class="badge wary">
              <Countdown to={expiresAt} />
            </span>
          ) : (
            <Badge of={hasLeft ? 'off the list' : state} />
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
