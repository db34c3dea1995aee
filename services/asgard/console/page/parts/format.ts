import { GATES, type Gate } from '../../../../core/problems/catalogue.ts';

const MOMENT = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});

export function formatTime(iso: string): string {
  return MOMENT.format(new Date(iso));
}

export function formatCount(count: number): string {
  return count.toLocaleString();
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function gateName(gate: Gate): string {
  return `G${GATES.indexOf(gate)} ${gate}`;
}

export function shortHash(hash: string): string {
  return hash.replace('sha256:', '').slice(0, 12);
}
