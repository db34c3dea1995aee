import type { VNode } from 'preact';
import type { LedgerRecord } from '../../../../core/ledger/record.ts';
import type { ShownPayload } from '../../../calls/payloads.ts';
import { call } from '../api/http.ts';
import { useAction } from '../api/use-action.ts';
import { useLoad } from '../api/use-load.ts';
import { formatCount, formatTime, gateName, shortHash } from '../parts/format.ts';
import { Badge, Card, Facts, PageHead } from '../parts/layout.tsx';
import { Empty, Loaded, Underway } from '../parts/states.tsx';
import { JsonBlock, Text } from '../parts/text.tsx';
import { link, route, withQuery } from '../route.ts';
import { isOffered } from '../session.ts';
import type { RecordPage } from './ledger.tsx';
import { ReceiptCard } from './receipt.tsx';
import { verdictOf } from './records.tsx';
import { Timeline } from './timeline.tsx';

/** More than the largest quorum makes. */
const MAX_RECORDS = '1000';

export function Request(): VNode {
  const { id: requestId } = route.value;
  const path = withQuery('/v1/audit', { requestId, order: 'asc', limit: MAX_RECORDS });
  const page = useLoad(path, (signal) => call<RecordPage>(path, { signal }));
  return (
    <>
      <PageHead title="Request" aside={<button onClick={page.reload}>Refresh</button>}>
        <code>{requestId}</code>
      </PageHead>
      <Loaded from={page} what="its records">
        {({ records }) => {
          // A vote may come after the request has had its answer, and a rehearsal is no answer.
          const last =
            records.findLast(({ kind, reason }) => kind !== 'approval' && reason !== 'rehearsal') ??
            records.at(-1);
          return last ? (
            <Story key={requestId} records={records} last={last} />
          ) : (
            <Empty title="No record has this request id">
              Check the id, and that it is your tenant's, or{' '}
              <a href={link('ledger')}>search the ledger</a>.
            </Empty>
          );
        }}
      </Loaded>
    </>
  );
}

function Story({ records, last }: { records: readonly LedgerRecord[]; last: LedgerRecord }): VNode {
  const { requestId, principal, action, resource, realm, tenant, rule, snapshot, outcomeId } = last;
  const approvalId = records.findLast((record) => record.approvalId)?.approvalId;
  return (
    <>
      <section class="card" aria-label="Summary">
        <div class="spread">
          <h2>
            <Text of={principal ?? 'An unidentified caller'} /> <span class="muted">asked to</span>{' '}
            {action ?? 'pass'}{' '}
            {resource && (
              <code>
                <Text of={resource} />
              </code>
            )}
          </h2>
          <Badge of={verdictOf(last)} />
        </div>
        <Facts
          of={{
            Tenant: tenant,
            Realm: realm,
            Rule: rule,
            Configuration: <code>{shortHash(snapshot)}</code>,
            Approval: approvalId && <a href={link(`approvals/${approvalId}`)}>Open the approval</a>,
            Principal: principal && <a href={link('ledger', { principal })}>Its other requests</a>,
          }}
        />
        {last.kind !== 'control' && <Timeline last={last} />}
      </section>
      <div class="columns">
        <Card title="Records">
          <ol class="history">
            {records.map((record) => (
              <li key={record.id}>
                <details>
                  <summary>
                    <span>
                      {record.kind === 'decision' && record.gate
                        ? gateName(record.gate)
                        : record.kind}{' '}
                      <Badge of={verdictOf(record)} />{' '}
                      {record.approver && <Text of={`by ${record.approver}`} />}
                    </span>
                    <small class="muted">
                      {formatTime(record.timestamp)} · no. {formatCount(record.index)}
                    </small>
                  </summary>
                  <JsonBlock of={record} />
                </details>
              </li>
            ))}
          </ol>
          {last.payload_ref && isOffered('payloads') && <Payload requestId={requestId} />}
        </Card>
        {outcomeId && <ReceiptCard outcomeId={outcomeId} />}
      </div>
    </>
  );
}

/** Only when asked for: it may be personal, and reading it is recorded. */
function Payload({ requestId }: { requestId: string }): VNode {
  const action = useAction<ShownPayload>();
  if (action.result) return <JsonBlock of={action.result} />;
  return (
    <>
      <div class="buttons">
        <button onClick={() => action.run(() => call(`/v1/audit/${requestId}/payload`))}>
          Show the payload
        </button>
      </div>
      <Underway action={action} />
    </>
  );
}
