import type { ExecutionEvent } from '../wire.ts';
import type { StoredExecution } from './store.ts';

/** Clients take 65,536 characters in one event. */
const MAX_EVENT_LENGTH = 65_000;

/** An execution's whole history. It is the same on every replica, and only grows. */
export function eventsOf({ execution, steps }: StoredExecution): ExecutionEvent[] {
  const { started_at: startedAt, finished_at: finishedAt, state, ...rest } = execution;
  const { progress: _latest, result, error, ...common } = rest;
  const running = { ...common, state: 'running' } as const;
  const events: Omit<ExecutionEvent, 'sequence'>[] = [
    { ...running, kind: 'operation.started', occurred_at: startedAt },
    ...steps.map(({ at, progress }) => ({
      ...running,
      kind: 'operation.progress' as const,
      occurred_at: at,
      progress,
    })),
  ];
  if (state !== 'running' && finishedAt) {
    const last = { ...common, state, kind: `operation.${state}`, occurred_at: finishedAt } as const;
    const whole = { ...last, result, error };
    const fits = JSON.stringify(whole).length <= MAX_EVENT_LENGTH;
    events.push(fits ? whole : { ...last, error: error && { ...error, details: undefined } });
  }
  return events.map((event, at) => ({ ...event, sequence: at + 1 }));
}
