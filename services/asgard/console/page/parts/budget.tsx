import type { VNode } from 'preact';
import type { Usage } from '../../../calls/usage.ts';
import { formatCount } from './format.ts';
import { Meter } from './layout.tsx';

export function Budget({
  of: { tenant, used, units, perSeconds },
}: {
  of: Usage['budgets'][number];
}): VNode {
  const per = perSeconds % 3600 === 0 ? `${perSeconds / 3600}h` : `${perSeconds}s`;
  return (
    <>
      {formatCount(used)} of {formatCount(units)} used in {per}
      <Meter label={`Approval budget of ${tenant}`} value={used} max={units} />
    </>
  );
}
