import { Refusal } from '../core/problems/refusal.ts';
import { waitingBytes } from '../core/runtime/capacity.ts';

const CHECKS_PER_TURN = 64;
const MAX_WAITING_BYTES = 128 * 1024 * 1024;

/**
 * Starts only so many checks in each turn of the event loop. Under overload the work that has begun
 * is then finished first, and the queue forms here, where it makes Envoy refuse the excess. A
 * refusal of the gate's own would cost it half as much as serving the request.
 */
export class Turnstile {
  readonly #waiting: (() => void)[] = [];
  #waitingBytes = 0;
  #started = 0;

  /** Nothing if the check may start at once. */
  enter(bodyBytes: number, withinMs: number): Promise<void> | undefined {
    if (this.#started < CHECKS_PER_TURN) return this.#count();
    const bytes = waitingBytes(bodyBytes);
    if (this.#waitingBytes + bytes > MAX_WAITING_BYTES) throw new Refusal('overloaded');
    this.#waitingBytes += bytes;
    const endsAt = performance.now() + withinMs;
    return new Promise((resolve, reject) => {
      this.#waiting.push(() => {
        this.#waitingBytes -= bytes;
        if (performance.now() > endsAt) reject(new Refusal('overloaded'));
        else resolve(this.#count());
      });
    });
  }

  #count(): undefined {
    if (this.#started++ === 0) setImmediate(() => this.#nextTurn());
  }

  #nextTurn(): void {
    this.#started = 0;
    while (this.#started < CHECKS_PER_TURN && this.#waiting.length > 0) this.#waiting.shift()?.();
  }
}
