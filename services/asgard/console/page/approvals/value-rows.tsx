import type { VNode } from 'preact';
import { LongText } from '../parts/text.tsx';
import { oneLine } from './fields.ts';
import { CELL_LENGTH, type Row } from './pages.ts';

/** A pointer's end names the field, so it stays when the pointer is folded. */
const NAME_END = 200;

/** `tones` are the classes of the columns. */
export function ValueRows({ of, tones = [] }: { of: readonly Row[]; tones?: string[] }): VNode {
  return (
    <tbody>
      {of.map(({ name, cells }) => {
        const values = cells();
        return (
          <tr>
            <th scope="row">
              {name ? (
                <LongText of={oneLine(name)} first={CELL_LENGTH - NAME_END} last={NAME_END} />
              ) : (
                'all of it'
              )}
            </th>
            {values.map((value, at) =>
              value === undefined ? (
                <td class="muted">absent</td>
              ) : (
                <td class={tones[at]}>
                  <LongText of={value} first={CELL_LENGTH} />
                  {value === values[at - 1] && <mark>differs in a way not shown</mark>}
                </td>
              ),
            )}
          </tr>
        );
      })}
    </tbody>
  );
}
