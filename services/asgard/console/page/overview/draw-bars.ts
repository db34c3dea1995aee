import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  Legend,
  LinearScale,
  Tooltip,
} from 'chart.js';
import type { Stacked } from './bars.tsx';

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Legend, Tooltip);

/** Draws again when light turns to dark. Gives the function that takes the chart away. */
export function drawBars(canvas: HTMLCanvasElement, data: Stacked): () => void {
  let chart = draw(canvas, data);
  const scheme = matchMedia('(prefers-color-scheme: dark)');
  const redraw = (): void => {
    chart.destroy();
    chart = draw(canvas, data);
  };
  scheme.addEventListener('change', redraw);
  return () => {
    scheme.removeEventListener('change', redraw);
    chart.destroy();
  };
}

function draw(canvas: HTMLCanvasElement, { labels, series }: Stacked): Chart {
  const style = getComputedStyle(canvas);
  const colourOf = (name: string): string => style.getPropertyValue(`--${name}`);
  Chart.defaults.color = colourOf('muted');
  Chart.defaults.font.family = style.fontFamily;
  return new Chart(canvas, {
    type: 'bar',
    data: {
      labels: [...labels],
      datasets: series.map(({ name, colour, values }) => ({
        label: name,
        data: [...values],
        backgroundColor: colourOf(`chart-${colour}`),
        borderRadius: 2,
        categoryPercentage: 0.9,
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: 'index', intersect: false },
      plugins: {
        legend: {
          display: series.length > 1,
          position: 'bottom',
          align: 'start',
          labels: { boxWidth: 10, boxHeight: 10 },
        },
      },
      scales: {
        x: {
          stacked: true,
          grid: { display: false },
          ticks: { maxRotation: 0, maxTicksLimit: 6, autoSkipPadding: 16 },
        },
        y: {
          stacked: true,
          border: { display: false },
          grid: { color: colourOf('line') },
          ticks: { precision: 0, maxTicksLimit: 5 },
        },
      },
    },
  });
}
