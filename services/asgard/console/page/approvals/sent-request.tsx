import type { VNode } from 'preact';
import { Text } from '../parts/text.tsx';
import type { Request } from './fields.ts';
import type { Row } from './pages.ts';
import { ValueRows } from './value-rows.tsx';

const TABLES = [
  { part: 'query', label: 'Query', title: 'Its query, decoded' },
  { part: 'fields', label: 'Fields', title: 'What it sends' },
] as const;

/** The request itself is paged and never folded: the approval is for these very bytes. */
export function SentRequest({ of, page }: { of: Request; page: readonly Row[] }): VNode {
  if (!of.method)
    return (
      <p class="notice plain">
        Only its approvers and auditors see the request, unless it was erased.
      </p>
    );
  const sent = page.filter(({ part }) => part === 'sent');
  return (
    <div class="stack">
      {TABLES.map(({ part, label, title }) => {
        const rows = page.filter((row) => row.part === part);
        return (
          rows.length > 0 && (
            <>
              <h3>{title}</h3>
              <table class="values" aria-label={label}>
                <ValueRows of={rows} />
              </table>
            </>
          )
        );
      })}
      {sent.length > 0 && (
        <>
          <h3>The request{of.bodyEncoding === 'base64' && ', its body in base64'}</h3>
          <div class="blocks">
            {sent.map(({ cells }) => (
              <pre>
                <Text of={cells()[0]} />
              </pre>
            ))}
          </div>
        </>
      )}
    </div>
  );
}
