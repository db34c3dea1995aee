import type { VNode } from 'preact';
import type { LedgerRecord } from '../../../../core/ledger/record.ts';
import { formatCount, formatTime, gateName } from '../parts/format.ts';
import { Badge } from '../parts/layout.tsx';
import { Text } from '../parts/text.tsx';
import { link } from '../route.ts';

/** The one word for what a record says. */
export function verdictOf({ kind, status, decision, reason }: LedgerRecord): string {
  const isEvent = kind === 'approval' || reason === 'rehearsal';
  return status ?? (isEvent ? reason : decision) ?? reason ?? kind;
}

export function Records({ of: records }: { of: readonly LedgerRecord[] }): VNode {
  return (
    <table class="records" aria-label="Records">
      <thead>
        <tr>
          {['Time', 'Verdict', 'Principal', 'Request', 'Gate', 'Why'].map((name) => (
            <th>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {records.map((record) => {
          const {
            id,
            requestId,
            timestamp,
            principal,
            action,
            resource,
            gate,
            reason,
            rule,
            count,
          } = record;
          const verdict = verdictOf(record);
          return (
            <tr key={id}>
              <td>
                <a href={link(`ledger/${requestId}`)}>{formatTime(timestamp)}</a>
              </td>
              <td>
                <Badge of={verdict} /> {count && `× ${formatCount(count)}`}
              </td>
              <td>
                {principal ? <Text of={principal} /> : <span class="muted">unidentified</span>}
              </td>
              <td class="clipped">
                {action}{' '}
                <code>
                  <Text of={resource} />
                </code>
              </td>
              <td>{gate && gateName(gate)}</td>
              <td class="muted">
                <Text
                  of={[reason !== verdict && reason, rule && `rule ${rule}`]
                    .filter(Boolean)
                    .join(' · ')}
                />
              </td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
