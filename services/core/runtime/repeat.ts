import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../problems/refusal.ts';
import { log } from './log.ts';

/** Runs a background task until the signal aborts, with a pause after each run, failed or not. */
export function repeat(pauseMs: number, signal: AbortSignal, task: () => unknown): void {
  void (async () => {
    while (!signal.aborted) {
      try {
        await task();
      } catch (error) {
        // The database logs its own outages, once.
        if (!(error instanceof Refusal)) log.error({ err: error }, 'background task failed');
      }
      await sleep(pauseMs, undefined, { ref: false });
    }
  })();
}
