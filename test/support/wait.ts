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

/** Keeps some requests in flight until `stop`, which gives every answer, and the error of each that had none. */
export function traffic(connections, request) {
  const answers = [];
  let goesOn = true;
  const running = times(connections, async (at) => {
    while (goesOn) answers.push(await request(at).catch((error) => ({ status: error.message })));
  });
  return {
    answers,
    /** Waits until this many more have been answered. */
    more: (count, from = answers.length) => until(() => answers.length >= from + count),
    async stop() {
      goesOn = false;
      await running;
      return answers;
    },
  };
}

export const failuresOf = (answers) =>
  answers.filter(({ status }) => status !== 200).map(({ status, text }) => `${status} ${text}`);
