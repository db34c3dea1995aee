import type { VNode } from 'preact';
import { GATES } from '../../../../core/problems/catalogue.ts';
import type { DecisionCounts, Period } from '../../../calls/decisions.ts';
import { call } from '../api/http.ts';
import { useLoad } from '../api/use-load.ts';
import { formatCount, gateName } from '../parts/format.ts';
import { Card, Meter, PageHead, Tabs } from '../parts/layout.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { link, route, withQuery } from '../route.ts';
import { isOffered } from '../session.ts';
import { Bars, type Series } from './bars.tsx';
import { Health } from './health.tsx';
import { UnknownOutcomes } from './unknown-outcomes.tsx';
import { UsageCard } from './usage.tsx';

const PERIODS: Record<Period, string> = { hour: 'Hour', day: 'Day', week: 'Week', month: 'Month' };
const VERDICTS = { allow: 'Allowed', deny: 'Denied', timeout: 'Timed out' };
const POLL_MS = 30_000;

type Count = DecisionCounts['counts'][number];
const sum = (counts: readonly Count[]): number =>
  counts.reduce((total, { count }) => total + count, 0);

export function Overview(): VNode {
  const { period = 'day' } = route.value.query;
  const path = withQuery('/v1/decisions', { period });
  const decisions = useLoad(
    path,
    (signal) => call<DecisionCounts>(path, { signal }),
    () => POLL_MS,
  );
  return (
    <>
      <PageHead
        title="Overview"
        aside={
          <Tabs
            label="Period"
            current={period}
            options={PERIODS}
            hrefOf={(each) => link('overview', { period: each })}
          />
        }
      >
        What the gates decided in the last {PERIODS[period as Period]?.toLowerCase() ?? 'period'}.
      </PageHead>
      <Loaded from={decisions} what="the counts">
        {(value) =>
          value.counts.length > 0 ? (
            <Decisions of={value} />
          ) : (
            <Empty title="No decisions in this period">
              Choose a longer one, or send a request through the gates.
            </Empty>
          )
        }
      </Loaded>
      <div class="columns">
        {decisions.value && <TopDenials of={decisions.value} />}
        <UnknownOutcomes />
        <UsageCard />
        {isOffered('status') && <Health />}
      </div>
    </>
  );
}

function Decisions({ of: { from, steps, stepSeconds, counts } }: { of: DecisionCounts }): VNode {
  const format = new Intl.DateTimeFormat(undefined, {
    ...(stepSeconds > 3600 && { month: 'short', day: 'numeric' }),
    ...(stepSeconds < 86_400
      ? { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' }
      : { timeZone: 'UTC' }),
  });
  const labels = Array.from({ length: steps }, (_, step) =>
    format.format(Date.parse(from) + step * stepSeconds * 1000),
  );
  const seriesOf = (name: string, colour: string, matches: (count: Count) => boolean): Series => {
    const own = counts.filter(matches);
    return {
      name,
      colour,
      values: labels.map((_, at) => sum(own.filter(({ step }) => step === at))),
    };
  };
  const byVerdict = Object.entries(VERDICTS).map(([verdict, name]) =>
    seriesOf(name, verdict, ({ decision }) => decision === verdict),
  );
  const byGate = GATES.map((gate) =>
    seriesOf(gateName(gate), gate, (count) => count.gate === gate && count.decision !== 'allow'),
  );
  return (
    <>
      <div class="tiles">
        {Object.entries({ '': 'Decisions', ...VERDICTS }).map(([verdict, name]) => (
          <a class="card" href={link('ledger', { decision: verdict, from })}>
            <span class="muted">{name}</span>
            <strong>
              {formatCount(sum(counts.filter(({ decision }) => !verdict || decision === verdict)))}
            </strong>
          </a>
        ))}
      </div>
      <div class="columns">
        <Card title="Decisions by verdict">
          <Bars labels={labels} series={byVerdict} />
        </Card>
        <Card title="Stopped, by gate">
          <Bars labels={labels} series={byGate} />
        </Card>
      </div>
    </>
  );
}

function TopDenials({ of: { denials, from } }: { of: DecisionCounts }): VNode {
  return (
    <Card title="Top denials">
      {denials.length === 0 && <p class="muted">Nothing was denied in this period.</p>}
      <ul class="ranking">
        {denials.map(({ gate, reason, rule, count }) => (
          <li>
            <span>
              <a href={link('ledger', { gate, decision: 'deny', from })}>{reason}</a>{' '}
              <small class="muted">
                {gateName(gate)}
                {rule && ` · ${rule}`}
              </small>
            </span>
            <strong>{formatCount(count)}</strong>
            <Meter label={reason} value={count} max={denials[0]?.count ?? count} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
