import { setImmediate } from 'node:timers/promises';
import type { RateLimit } from '../core/config/schema.ts';
import type { Journal } from '../core/store/journal.ts';
import type { Moves } from '../core/store/moves.ts';

/** The share of a bucket that a gate takes ahead of need: more the more it has used, within these. */
const AHEAD = { least: 0.01, most: 0.05 };
/** After finding a bucket empty, a gate lets this much gather in it, so as not to ask for each token. */
const GATHER_MS = 100;
/** It looks again after this at the latest, as another gate may have handed tokens back. */
const DRY_MS = 1000;

/** The tokens that this gate has taken from one shared bucket. */
export class Lease {
  readonly #journal: Journal;
  readonly #bucket: string;
  readonly #limit: RateLimit;
  #tokens = 0;
  #ahead = 0;
  #usedInPeriod = 0;
  #isIdle = false;
  #waiting = 0;
  #renewal: Promise<void> | undefined;
  #dryUntil = 0;
  #nextTokenAt = 0;

  constructor(journal: Journal, bucket: string, limit: RateLimit) {
    this.#journal = journal;
    this.#bucket = bucket;
    this.#limit = limit;
  }

  get hasToken(): boolean {
    return this.#tokens > 0;
  }

  /** Whether the shared bucket was empty a moment ago. */
  get isDry(): boolean {
    return performance.now() < this.#dryUntil;
  }

  get nextTokenInMs(): number {
    return this.#nextTokenAt - performance.now();
  }

  enter(): void {
    this.#waiting++;
    this.#isIdle = false;
  }

  use(): void {
    this.#tokens--;
    this.#usedInPeriod++;
  }

  /** Tokens that were taken for requests which another bucket then refused go back at once. */
  leave(): void {
    if (--this.#waiting === 0 && this.#tokens > this.#ahead)
      this.handBack(this.#ahead).catch(() => {});
  }

  /** All who wait share one call. */
  renew(): Promise<void> {
    return (this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined)));
  }

  endPeriod(): 'idle' | 'in-use' {
    const wasIdle = this.#isIdle && this.#waiting === 0;
    this.#isIdle = true;
    this.#usedInPeriod = 0;
    return wasIdle ? 'idle' : 'in-use';
  }

  async handBack(keep = 0): Promise<void> {
    const unused = this.#tokens - keep;
    if (unused <= 0) return;
    this.#tokens = keep;
    this.#dryUntil = 0;
    await this.#take(-unused);
  }

  async #renew(): Promise<void> {
    // The others that arrived in this turn of the event loop are counted too.
    await setImmediate();
    const { tokens, refillPerSecond } = this.#limit;
    this.#ahead = Math.floor(
      Math.min(tokens * AHEAD.most, tokens * AHEAD.least + this.#usedInPeriod),
    );
    const { granted, remaining } = await this.#take(this.#waiting + this.#ahead);
    this.#tokens += granted;
    if (remaining >= 1) return;

    const now = performance.now();
    const msPerToken = 1000 / refillPerSecond;
    // No longer than half the bucket takes to fill, or tokens would spill.
    const gatherMs = Math.min(GATHER_MS, (tokens / 2) * msPerToken);
    this.#nextTokenAt = now + Math.max((1 - remaining) * msPerToken, gatherMs);
    this.#dryUntil = Math.min(this.#nextTokenAt, now + DRY_MS);
  }

  #take(wanted: number): Promise<Moves['takeTokens']['result']> {
    const { tokens, refillPerSecond } = this.#limit;
    const bucket = this.#bucket;
    return this.#journal.move(
      'takeTokens',
      { bucket, tokens, refillPerSecond, wanted },
      { locks: [bucket] },
    );
  }
}
