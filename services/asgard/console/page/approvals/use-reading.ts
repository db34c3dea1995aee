import { useMemo, useState } from 'preact/hooks';
import type { ShownApproval } from '../../../calls/approvals.ts';
import { contentsOf, type Contents } from './contents.ts';
import { pageFrom, type Row } from './pages.ts';

export interface Reading extends Contents {
  readonly page: readonly Row[];
  readonly start: number;
  readonly isAllShown: boolean;
  readonly back: (() => void) | undefined;
  readonly next: (() => void) | undefined;
}

/** Where an approver is in an approval. Pages come in order, so the last is shown only after all. */
export function useReading({ request, preview }: ShownApproval): Reading {
  // Each poll brings a new copy, but a request changes only by being erased.
  const contents = useMemo(() => contentsOf(request, preview), [request.method]);
  const [starts, setStarts] = useState<readonly number[]>([]);
  const [furthest, setFurthest] = useState(0);
  const start = starts.at(-1) ?? 0;
  const page = useMemo(() => pageFrom(contents.rows, start), [contents, start]);
  const end = start + page.length;
  const next = (): void => {
    setStarts([...starts, end]);
    setFurthest(Math.max(furthest, end));
  };
  const back = (): void => {
    setStarts(starts.slice(0, -1));
    setFurthest(Math.max(furthest, end));
  };
  return {
    ...contents,
    page,
    start,
    isAllShown: contents.isComplete && Math.max(furthest, end) >= contents.rows.length,
    back: starts.length > 0 ? back : undefined,
    next: end < contents.rows.length ? next : undefined,
  };
}
