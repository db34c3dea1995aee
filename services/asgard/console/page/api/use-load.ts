import { useEffect, useState } from 'preact/hooks';

/** Each call leaves a record, so a page that nobody has touched for this long asks less often. */
const IDLE = { afterMs: 10 * 60_000, everyMs: 60_000 };

let touchedAt = Date.now();
for (const type of ['pointerdown', 'keydown', 'visibilitychange'])
  document.addEventListener(type, () => (touchedAt = Date.now()));

export interface Load<Value> {
  readonly value?: Value;
  readonly error?: Error;
  readonly reload: () => void;
}

/**
 * Loads what `key` names. With `everyMs` it does so again and again, but never in a hidden tab.
 * The last value stays while the same key is loaded again, or fails to be.
 */
export function useLoad<Value>(
  key: string,
  load: (signal: AbortSignal) => Promise<Value>,
  everyMs: (value: Value | undefined) => number | undefined = () => undefined,
): Load<Value> {
  const [last, setLast] = useState<{ key: string; value?: Value; error?: Error }>({ key });
  const [turn, setTurn] = useState(0);
  const reload = (): void => setTurn((count) => count + 1);
  useEffect(() => {
    const left = new AbortController();
    const { signal } = left;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const reloadOnceVisible = (): void => {
      if (!document.hidden) reload();
      else document.addEventListener('visibilitychange', reload, { once: true, signal });
    };
    const settle = (outcome: { value?: Value; error?: Error }): void => {
      if (signal.aborted) return;
      setLast((before) => ({
        key,
        value: before.key === key ? before.value : undefined,
        ...outcome,
      }));
      const pauseMs = everyMs(outcome.value);
      const isIdle = Date.now() - touchedAt > IDLE.afterMs;
      if (pauseMs) timer = setTimeout(reloadOnceVisible, isIdle ? IDLE.everyMs : pauseMs);
    };
    load(signal).then(
      (value) => settle({ value }),
      (error: Error) => settle({ error }),
    );
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [key, turn]);
  return last.key === key ? { ...last, reload } : { reload };
}
