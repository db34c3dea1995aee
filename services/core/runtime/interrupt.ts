import { createContext, Script } from 'node:vm';
import { Refusal } from '../problems/refusal.ts';
import type { Reason } from '../problems/catalogue.ts';

/** Less than Envoy waits before it takes a gate for frozen and fails everyone's calls. */
const MAX_BUSY_MS = 2000;
/** On less, even a loop within a loop is over quickly, and the watchdog would cost more. */
const WATCHED_FROM_BYTES = 4096;

const context = createContext({ work: undefined });
const script = new Script('work()');

/** Runs an author's check on a caller's input, which together may take any time, or gives it up. */
export function interruptible<T>(inputBytes: number, reason: Reason, work: () => T): T {
  if (inputBytes < WATCHED_FROM_BYTES) return work();
  try {
    context.work = work;
    return script.runInContext(context, { timeout: MAX_BUSY_MS, displayErrors: false }) as T;
  } catch (error) {
    const isLate = (error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    throw isLate ? new Refusal(reason) : error;
  } finally {
    context.work = undefined;
  }
}
