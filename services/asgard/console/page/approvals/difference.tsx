import type { VNode } from 'preact';
import { valueAt, type Json } from '../../../../core/json/json.ts';
import type { Preview } from '../../../../core/store/approval-payload.ts';
import { counted } from '../parts/format.ts';
import { JsonBlock, LongText } from '../parts/text.tsx';

/** Values are shown as JSON, so that 100 and "100" differ, and no text can end its own cell. */
export function Difference({ of: { before, after, changed } }: { of: Preview }): VNode {
  const cell = (state: Json, pointer: string, side: string): VNode => {
    const value = valueAt(state ?? undefined, pointer);
    if (value === undefined) return <td class="muted">absent</td>;
    return (
      <td class={side}>
        <LongText of={JSON.stringify(value, null, 1)} />
      </td>
    );
  };
  return (
    <div class="stack">
      <h3>
        {changed.length > 0
          ? `${counted(changed.length, 'change')}, as rehearsed`
          : 'The rehearsal changed nothing'}
      </h3>
      {changed.length > 0 && (
        <table class="values" aria-label="Changes">
          <thead>
            <tr>
              <th>Field</th>
              <th>Before</th>
              <th>After</th>
            </tr>
          </thead>
          <tbody>
            {changed.map((pointer) => (
              <tr>
                <th scope="row">
                  {pointer ? <LongText of={JSON.stringify(pointer).slice(1, -1)} /> : 'all of it'}
                </th>
                {cell(before, pointer, 'bad')}
                {cell(after, pointer, 'good')}
              </tr>
            ))}
          </tbody>
        </table>
      )}
      <details>
        <summary>The whole resource, as it would be</summary>
        <JsonBlock of={after} />
      </details>
    </div>
  );
}
