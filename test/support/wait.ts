import { pollUntil } from '../../services/cli/stack/poll.ts';

/** Resolves with the first truthy value that `look` gives. */
export function until(look, withinMs = 30_000) {
  return pollUntil(async () => (await look()) || undefined, withinMs);
}

export function latch() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

export function times(count, make) {
  return Promise.all(Array.from({ length: count }, (_, at) => make(at)));
}
