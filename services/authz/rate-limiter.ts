import type { Snapshot } from '../core/config/snapshot.ts';
import type { Principal } from '../core/identity/caller.ts';
import { Refusal } from '../core/problems/refusal.ts';

interface Bucket {
  tokens: number;
  filledAt: number;
}

/** Token buckets in this process's memory. Only known principals and tenants have one. */
export class RateLimiter {
  readonly #buckets = new Map<string, Bucket>();

  /** Takes a token from each of the caller's buckets, or from none. */
  take(snapshot: Snapshot, caller: Principal): void {
    const now = performance.now();
    const limits =
      snapshot.tenants.get(caller.tenant)?.rateLimit ?? snapshot.ingress.rateLimit ?? [];
    let waitSeconds = 0;
    const buckets = limits.map(({ unit, tokens, refillPerSecond }, position) => {
      const name = `${position}/${unit}/${unit === 'tenant' ? caller.tenant : caller.name}`;
      const bucket = this.#buckets.get(name) ?? { tokens, filledAt: now };
      this.#buckets.set(name, bucket);
      bucket.tokens = Math.min(
        tokens,
        bucket.tokens + ((now - bucket.filledAt) / 1000) * refillPerSecond,
      );
      bucket.filledAt = now;
      waitSeconds = Math.max(waitSeconds, (1 - bucket.tokens) / refillPerSecond);
      return bucket;
    });
    if (waitSeconds > 0)
      throw new Refusal('rate-limited', { retryAfterSeconds: Math.ceil(waitSeconds) });
    for (const bucket of buckets) bucket.tokens--;
  }
}
