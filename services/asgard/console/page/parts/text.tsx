import type { VNode } from 'preact';
import { INVISIBLE, printable, squeeze } from '../../../../core/text/visible.ts';

/** Past this many, escapes go without their marks, so that a request cannot stall the page. */
const MAX_MARKS = 500;
const LOOKALIKE = String.raw`[\p{sc=Cyrillic}\p{sc=Greek}]`;
const MARKED = new RegExp(
  `((?:${INVISIBLE.source})+|(?<=[a-zA-Z])${LOOKALIKE}|${LOOKALIKE}(?=[a-zA-Z])|[^\\P{Zs} ]|\\u2800)`,
  'u',
);

/**
 * Text that someone else wrote. It runs left to right as it was sent, within its own box. What would
 * be invisible, or pass for a Latin letter or a space, is shown by its code.
 */
export function Text({ of }: { of: string | null | undefined }): VNode {
  const text = squeeze(of ?? '');
  const parts = text.split(MARKED);
  return (
    <bdo dir="ltr" class="foreign">
      {parts.length > 2 * MAX_MARKS
        ? parts.map((part, at) => (at % 2 ? escaped(part) : part)).join('')
        : parts.map((part, at) => (at % 2 ? <mark>{escaped(part)}</mark> : part))}
    </bdo>
  );
}

function escaped(part: string): string {
  const shown = printable(part);
  return shown === part ? `\\u{${part.codePointAt(0)?.toString(16)}}` : shown;
}

export function Block({ of }: { of: string }): VNode {
  return (
    <pre>
      <Text of={of} />
    </pre>
  );
}

export function JsonBlock({ of }: { of: unknown }): VNode {
  return <Block of={JSON.stringify(of, null, 2)} />;
}
