import type { LedgerRecord } from '../../../core/ledger/record.ts';
import type { Evidence, Visit } from '../evidence.ts';

export type Outcome = LedgerRecord & { readonly outcomeId: string };

/** The evidence, arranged so that a rule finds what it needs in one step. */
export class Facts {
  readonly evidence: Evidence;
  /** Without the records of calls to the control API. */
  readonly records: LedgerRecord[] = [];
  readonly recordsByRequest: ReadonlyMap<string, LedgerRecord[]>;
  readonly outcomes = new Map<string, Outcome>();
  /** The upstream's log without the reads. */
  readonly arrivals: readonly Visit[];
  readonly arrivalsByWrite: ReadonlyMap<number | undefined, Visit[]>;
  readonly arrivalsByRequest: ReadonlyMap<string, Visit[]>;
  readonly #successors = new Map<string, Outcome>();

  constructor(evidence: Evidence) {
    this.evidence = evidence;
    for (const line of evidence.ledger) {
      const record = JSON.parse(line) as LedgerRecord;
      // The last line is the checkpoint.
      if (record.id && record.kind !== 'control') this.records.push(record);
    }
    for (const outcome of this.records.filter(isOutcome)) {
      this.outcomes.set(outcome.outcomeId, outcome);
      if (outcome.supersedes) this.#successors.set(outcome.supersedes, outcome);
    }
    this.recordsByRequest = groupBy(this.records, ({ requestId }) => requestId);
    this.arrivals = evidence.visits.filter(({ result }) => result !== 'read');
    this.arrivalsByWrite = groupBy(this.arrivals, ({ write }) => write);
    this.arrivalsByRequest = groupBy(this.arrivals, ({ requestId }) => requestId);
  }

  recordsOf(requestId: string | undefined): readonly LedgerRecord[] {
    return this.recordsByRequest.get(requestId ?? '') ?? [];
  }

  /** What the gate first recorded of this request's delivery. */
  outcomeOf(requestId: string): Outcome | undefined {
    return this.recordsOf(requestId).find(isOutcome);
  }

  /** The outcome that has taken this one's place, or else itself. */
  lastWord(outcome: Outcome): Outcome {
    const next = this.#successors.get(outcome.outcomeId);
    return next && next.index > outcome.index ? this.lastWord(next) : outcome;
  }

  /** Whether the operator has found that it failed, which gives back its key and its charges. */
  isFreed(outcome: Outcome): boolean {
    const last = this.lastWord(outcome);
    return last.status === 'failed' && last.resolvedBy !== undefined;
  }

  effectsOf(write: number | undefined): Visit[] {
    return this.arrivalsByWrite.get(write)?.filter(({ result }) => result === 'acted') ?? [];
  }
}

function isOutcome(record: LedgerRecord): record is Outcome {
  return record.kind === 'outcome';
}

/** The record that lets a write leave. */
export function isDispatch({ kind, gate, decision, reason }: LedgerRecord): boolean {
  return kind === 'decision' && gate === 'arbitration' && decision === 'allow' && reason === null;
}

/** The record that lets a rehearsal's read leave. */
export function isRehearsal({ decision, reason }: LedgerRecord): boolean {
  return decision === 'allow' && reason === 'rehearsal';
}

export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
