import type { VNode } from 'preact';
import { formatCount } from '../parts/format.ts';
import type { Reading } from './use-reading.ts';

/** Above the rows, so that it stays under the pointer and a click too many approves nothing. */
export function Pager({ of: { rows, page, start, back, next } }: { of: Reading }): VNode | null {
  if (!back && !next) return null;
  return (
    <div class="buttons pager">
      <button disabled={!back} onClick={back}>
        Previous page
      </button>
      <button disabled={!next} onClick={next}>
        Next page
      </button>
      <span role="status">
        Rows {formatCount(start + 1)} to {formatCount(start + page.length)} of{' '}
        {formatCount(rows.length)}
      </span>
    </div>
  );
}
