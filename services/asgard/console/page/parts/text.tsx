import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { printable, squeeze } from '../../../../core/text/visible.ts';
import { splitAtDisguises } from './disguises.ts';
import { formatCount } from './format.ts';

/** Past this many, escapes go without their marks, so that a request cannot stall the page. */
const MAX_MARKS = 500;
const BLOCK_LENGTH = 5000;
/** A megabyte at once would stall the page. */
const UNFOLD_STEP = 20_000;

/**
 * Text that someone else wrote. It runs left to right as it was sent, within its own box. What would
 * be invisible, or pass for a Latin letter or a space, is shown by its code.
 */
export function Text({ of }: { of: string | null | undefined }): VNode {
  const text = squeeze(of ?? '');
  const parts = splitAtDisguises(text);
  return (
    <bdo dir="ltr" class="foreign">
      {parts.length > 2 * MAX_MARKS
        ? parts.map((part, at) => (at % 2 ? escaped(part) : part)).join('')
        : parts.map((part, at) => (at % 2 ? <mark>{escaped(part)}</mark> : part))}
    </bdo>
  );
}

function escaped(part: string): string {
  return printable(part).replaceAll(
    /[^ -~]/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );
}

/** A wall of text must not push its neighbours off the screen. It says how much of it is folded. */
export function LongText({
  of,
  first,
  last = 0,
}: {
  of: string;
  first: number;
  last?: number;
}): VNode {
  // By its text, so that what takes its place is folded again.
  const [unfolded, setUnfolded] = useState({ of, more: 0 });
  const more = unfolded.of === of ? unfolded.more : 0;
  const text = squeeze(of);
  const folded = text.length - first - more - last;
  if (folded <= 0) return <Text of={text} />;
  return (
    <>
      <Text of={text.slice(0, first + more)} />
      <button class="unfold" onClick={() => setUnfolded({ of, more: more + UNFOLD_STEP })}>
        Show {folded > UNFOLD_STEP && `${formatCount(UNFOLD_STEP)} of `}
        {formatCount(folded)} more characters
      </button>
      {last > 0 && <Text of={text.slice(-last)} />}
    </>
  );
}

export function JsonBlock({ of }: { of: unknown }): VNode {
  return (
    <pre>
      <LongText of={JSON.stringify(of, null, 2)} first={BLOCK_LENGTH} />
    </pre>
  );
}
