import type { VNode } from 'preact';
import type { Usage } from '../../../calls/usage.ts';
import { call } from '../api/http.ts';
import { useLoad } from '../api/use-load.ts';
import { Budget } from '../parts/budget.tsx';
import { formatCount } from '../parts/format.ts';
import { Card, Facts } from '../parts/layout.tsx';
import { Loaded } from '../parts/states.tsx';
import { withQuery } from '../route.ts';
import { Bars } from './bars.tsx';

const DAYS = 30;
/** The fullest. `norngate usage` has them all. */
const MAX_BUDGETS = 6;
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });

export function UsageCard(): VNode {
  const days = Array.from({ length: DAYS }, (_, at) =>
    new Date(Date.now() - (DAYS - 1 - at) * 86_400_000).toISOString().slice(0, 10),
  );
  const path = withQuery('/v1/usage', { from: days[0], to: days.at(-1) });
  const load = useLoad(path, (signal) => call<Usage>(path, { signal }));
  return (
    <Card title="Usage and budgets" aside={<small class="muted">Last {DAYS} days</small>}>
      <Loaded from={load} what="usage">
        {({ usage, budgets }) => {
          const total = (field: 'billable' | 'approvalsAsked', only?: string): number =>
            usage.reduce((sum, row) => sum + ((only ?? row.day) === row.day ? row[field] : 0), 0);
          const fullest = budgets
            .toSorted((a, b) => b.used / b.units - a.used / a.units)
            .slice(0, MAX_BUDGETS);
          return (
            <>
              <Facts
                of={{
                  'Billable writes': formatCount(total('billable')),
                  'Approvals asked': formatCount(total('approvalsAsked')),
                  ...Object.fromEntries(
                    fullest.map((each) => [`Budget of ${each.tenant}`, <Budget of={each} />]),
                  ),
                }}
              />
              {total('billable') > 0 && (
                <Bars
                  labels={days.map((day) => DAY.format(new Date(day)))}
                  series={[
                    {
                      name: 'Billable writes',
                      colour: 'policy',
                      values: days.map((day) => total('billable', day)),
                    },
                  ]}
                />
              )}
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
