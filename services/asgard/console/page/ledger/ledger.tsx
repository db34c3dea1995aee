import type { VNode } from 'preact';
import type { LedgerRecord } from '../../../../core/ledger/record.ts';
import { call } from '../api/http.ts';
import { useLoad } from '../api/use-load.ts';
import { PageHead, Tabs } from '../parts/layout.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { link, route, withQuery } from '../route.ts';
import { Filters } from './filters.tsx';
import { Records } from './records.tsx';

/** Decisions come first: among all records, the console's own calls would bury them. */
const KINDS = {
  decision: 'Decisions',
  outcome: 'Outcomes',
  approval: 'Approvals',
  control: 'Control',
  all: 'All',
};

export interface RecordPage {
  readonly records: readonly LedgerRecord[];
  readonly nextCursor: string | null;
}

export function Ledger(): VNode {
  const { kind = 'decision', cursor, ...filters } = route.value.query;
  const path = withQuery('/v1/audit', { ...filters, kind: kind === 'all' ? null : kind, cursor });
  const page = useLoad(location.hash, (signal) => call<RecordPage>(path, { signal }));
  return (
    <>
      <PageHead
        title="Ledger"
        aside={
          <Tabs
            label="Kind"
            current={kind}
            options={KINDS}
            hrefOf={(each) => link('ledger', { ...filters, kind: each })}
          />
        }
      >
        Newest first. Open a record to follow its request through the gates.
      </PageHead>
      <Filters key={link('', filters)} kind={kind} filters={filters} onSame={page.reload} />
      <Loaded from={page} what="records">
        {({ records, nextCursor }) => (
          <>
            {records.length > 0 ? (
              <div class="card flush">
                <Records of={records} />
              </div>
            ) : (
              <Empty title="No record matches">
                Names must match exactly.{' '}
                <a href={link('ledger', { kind: 'all' })}>Clear the filters</a>, or send a request
                through the gates.
              </Empty>
            )}
            <div class="buttons">
              {cursor && (
                <a class="button" href={link('ledger', { ...filters, kind })}>
                  Newest
                </a>
              )}
              {nextCursor && (
                <a
                  class="button"
                  href={link('ledger', { ...filters, kind, cursor: nextCursor })}
                  onClick={() => scrollTo(0, 0)}
                >
                  Older
                </a>
              )}
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
