import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves with the first truthy value that `look` gives. */
export async function until(look, withinMs = 30_000) {
  const giveUpAt = Date.now() + withinMs;
  for (;;) {
    const found = await look();
    if (found) return found;
    if (Date.now() > giveUpAt) throw new Error(`gave up waiting for ${look}`);
    await sleep(25);
  }
}

export function latch() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

export function times(count, make) {
  return Promise.all(Array.from({ length: count }, (_, at) => make(at)));
}
