import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { INVISIBLE, printable, squeeze } from '../../../../core/text/visible.ts';
import { formatCount } from './format.ts';

/** Past this many, escapes go without their marks, so that a request cannot stall the page. */
const MAX_MARKS = 500;
const LOOKALIKE = String.raw`[\p{sc=Cyrillic}\p{sc=Greek}]`;
const DISGUISES = [
  `(?:${INVISIBLE.source})+`,
  `(?<=[a-zA-Z])${LOOKALIKE}|${LOOKALIKE}(?=[a-zA-Z])`,
  // Blanks that are no plain space.
  String.raw`[^\P{Zs} ]|\u2800`,
  // No script stacks so many accents, and a browser can take minutes to lay out a heap of them.
  String.raw`\p{M}{6,}`,
];
const MARKED = new RegExp(`(${DISGUISES.join('|')})`, 'u');
const FOLD = { over: 5000, shown: 1000 };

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
  return printable(part).replaceAll(
    /[^ -~]/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );
}

/** A wall of text must not push its neighbours off the screen. It says how much of it is folded. */
export function LongText({ of }: { of: string }): VNode {
  const [isUnfolded, setUnfolded] = useState(false);
  const text = squeeze(of);
  if (isUnfolded || text.length <= FOLD.over) return <Text of={text} />;
  return (
    <>
      <Text of={text.slice(0, FOLD.shown)} />
      <button class="unfold" onClick={() => setUnfolded(true)}>
        Show {formatCount(text.length - FOLD.shown)} more characters
      </button>
    </>
  );
}

export function Block({ of }: { of: string }): VNode {
  return (
    <pre>
      <LongText of={of} />
    </pre>
  );
}

export function JsonBlock({ of }: { of: unknown }): VNode {
  return <Block of={JSON.stringify(of, null, 2)} />;
}
