import { setTimeout as sleep } from 'node:timers/promises';

const PAUSE_MS = 25;

/** Looks again and again until `look` finds something. */
export async function pollUntil<T>(
  look: () => Promise<T | undefined>,
  withinMs = 20_000,
): Promise<T> {
  const giveUpAt = performance.now() + withinMs;
  for (;;) {
    const found = await look();
    if (found !== undefined) return found;
    if (performance.now() > giveUpAt) throw new Error(`gave up after ${withinMs / 1000} s`);
    await sleep(PAUSE_MS);
  }
}
