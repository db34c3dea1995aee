import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { useLoad } from '../api/use-load.ts';
import { formatCount } from '../parts/format.ts';
import { Failure } from '../parts/states.tsx';

export interface Series {
  readonly name: string;
  /** The style sheet has it as --chart-NAME. */
  readonly colour: string;
  readonly values: readonly number[];
}

export interface Stacked {
  readonly labels: readonly string[];
  readonly series: readonly Series[];
}

export function Bars(data: Stacked): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const library = useLoad('chart', () => import('./draw-bars.ts'));
  useEffect(() => {
    if (canvas.current) return library.value?.drawBars(canvas.current, data);
  }, [library.value, JSON.stringify(data)]);
  const totals = data.series.map(
    ({ name, values }) => `${name}: ${formatCount(values.reduce((a, b) => a + b, 0))}`,
  );
  if (library.error)
    return <Failure error={new Error('The chart did not load. Reload the page.')} />;
  return (
    <div class="chart">
      <canvas ref={canvas} role="img" aria-label={`Bars over time. ${totals.join(', ')}`} />
    </div>
  );
}
