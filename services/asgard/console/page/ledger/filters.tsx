import type { VNode } from 'preact';
import { GATES } from '../../../../core/problems/catalogue.ts';
import { gateName } from '../parts/format.ts';
import { submitted } from '../parts/layout.tsx';
import { link, type Route } from '../route.ts';

const TEXTS = { principal: 'Principal', resource: 'Resource', requestId: 'Request id' };
const TIMES = { from: 'From', to: 'To' };

/** The address has times in UTC, so that a link means the same to everyone. The form has local ones. */
export function Filters({
  kind,
  filters,
  onSame,
}: {
  kind: string;
  filters: Route['query'];
  onSame: () => void;
}): VNode {
  const search = submitted(({ from, to, ...exact }) => {
    const utc = (local?: string): string | undefined => local && new Date(local).toISOString();
    const hash = link('ledger', { ...exact, from: utc(from), to: utc(to), kind });
    if (hash === location.hash) onSame();
    else location.hash = hash;
  });
  const select = (name: string, label: string, options: readonly string[][]): VNode => (
    <label>
      {label}
      <select name={name}>
        {[['', 'any'], ...options].map(([value, text = value]) => (
          <option value={value} selected={value === filters[name]}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <form class="filters" role="search" onSubmit={search}>
      {select(
        'gate',
        'Gate',
        GATES.map((gate) => [gate, gateName(gate)]),
      )}
      {select('decision', 'Verdict', [['allow'], ['deny'], ['timeout']])}
      {Object.entries(TEXTS).map(([name, label]) => (
        <label>
          {label}
          <input name={name} defaultValue={filters[name]} autocapitalize="off" spellcheck={false} />
        </label>
      ))}
      {Object.entries(TIMES).map(([name, label]) => (
        <label class="time">
          {label}
          <input name={name} type="datetime-local" defaultValue={localTime(filters[name])} />
        </label>
      ))}
      <button class="primary">Search</button>
    </form>
  );
}

function localTime(utc = ''): string {
  const time = new Date(utc);
  if (Number.isNaN(time.getTime())) return '';
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
