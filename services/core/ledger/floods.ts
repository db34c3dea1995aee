import { repeat } from '../runtime/repeat.ts';
import type { Journal } from '../store/journal.ts';
import { withoutPayload } from './payload.ts';
import { newEntry, newTrail, type Entry } from './record.ts';

/** For strangers, and again for known callers, so that strangers cannot blur what those did. */
const ONE_BY_ONE = { burst: 500, perSecond: 10 };
const COUNT_MS = 1000;

/** Records entries. Past a rate, refusals at the door are only counted, so that they cannot fill the disk. */
export class Floods {
  readonly #journal: Journal;
  /** When each allowance will be whole again. */
  readonly #wholeAt = { strangers: 0, known: 0 };
  readonly #counts = new Map<string, { readonly first: Entry; count: number }>();

  constructor(journal: Journal, stopping: AbortSignal) {
    this.#journal = journal;
    repeat(COUNT_MS, stopping, () => this.flush());
  }

  record(entry: Entry): Promise<void> {
    const { gate, decision, principal } = entry;
    const isAtTheDoor = decision === 'deny' && (principal === null || gate === 'ingress');
    if (!isAtTheDoor || this.#isAllowed(principal === null ? 'strangers' : 'known'))
      return this.#journal.record(entry);
    this.#count(entry, 1);
    return Promise.resolve();
  }

  async flush(): Promise<void> {
    const counts = [...this.#counts.values()];
    this.#counts.clear();
    await Promise.all(
      counts.map(({ first, count }) => {
        const trail = {
          ...newTrail(first.snapshot),
          tenant: first.tenant,
          principal: first.principal,
        };
        return this.#journal
          .record({ ...newEntry(trail, first), count })
          .catch(() => this.#count(first, count));
      }),
    );
  }

  #isAllowed(who: 'strangers' | 'known'): boolean {
    const [now, msEach] = [performance.now(), 1000 / ONE_BY_ONE.perSecond];
    const wholeAt = Math.max(this.#wholeAt[who], now) + msEach;
    if (wholeAt - now > ONE_BY_ONE.burst * msEach) return false;
    this.#wholeAt[who] = wholeAt;
    return true;
  }

  #count(entry: Entry, more: number): void {
    const name = `${entry.reason} ${entry.principal}`;
    const counted = this.#counts.get(name) ?? { first: withoutPayload(entry), count: 0 };
    counted.count += more;
    this.#counts.set(name, counted);
  }
}
