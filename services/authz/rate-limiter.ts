import { sql } from 'kysely';
import type { Snapshot } from '../core/config/snapshot.ts';
import type { Principal } from '../core/identity/caller.ts';
import { Refusal } from '../core/problems/refusal.ts';
import type { Core } from '../core/runtime/core.ts';
import { repeat } from '../core/runtime/repeat.ts';
import { Lease } from './lease.ts';

const SWEEP_MS = 5000;

/** Token buckets that all replicas share. They lie in Postgres, and a gate takes a few tokens at a time. */
export class RateLimiter {
  readonly #core: Core;
  readonly #leases = new Map<string, Lease>();

  constructor(core: Core) {
    this.#core = core;
    repeat(SWEEP_MS, core.stopping, () => this.#sweep());
  }

  /** Takes a token from each of the caller's buckets, or from none. */
  async take(snapshot: Snapshot, caller: Principal): Promise<void> {
    const leases = this.#leasesOf(snapshot, caller);
    for (const lease of leases) lease.enter();
    try {
      await this.#takeFrom(leases);
    } finally {
      for (const lease of leases) lease.leave();
    }
  }

  async #takeFrom(leases: readonly Lease[]): Promise<void> {
    for (;;) {
      const spent = leases.filter((lease) => !lease.hasToken);
      if (spent.length === 0) break;
      if (spent.some((lease) => lease.isDry)) {
        const waitMs = Math.max(...spent.map((lease) => lease.nextTokenInMs));
        throw new Refusal('rate-limited', {
          retryAfterSeconds: Math.max(1, Math.ceil(waitMs / 1000)),
        });
      }
      await Promise.all(spent.map((lease) => lease.renew()));
    }
    for (const lease of leases) lease.use();
  }

  /** Gives back the tokens that this gate has not used. */
  async handBack(): Promise<void> {
    await Promise.allSettled([...this.#leases.values()].map((lease) => lease.handBack()));
  }

  #leasesOf({ tenants, ingress }: Snapshot, caller: Principal): Lease[] {
    const limits = tenants.get(caller.tenant)?.rateLimit ?? ingress.rateLimit ?? [];
    const leases = limits.map((limit) => {
      // A changed limit is a new bucket, so tokens that were taken under the old one do not count.
      const owner = limit.unit === 'tenant' ? caller.tenant : caller.name;
      const bucket = `${limit.tokens}/${limit.refillPerSecond}/${limit.unit}/${owner}`;
      let lease = this.#leases.get(bucket);
      if (!lease) this.#leases.set(bucket, (lease = new Lease(this.#core.journal, bucket, limit)));
      return lease;
    });
    return [...new Set(leases)];
  }

  async #sweep(): Promise<void> {
    const idle = [...this.#leases].filter(([, lease]) => lease.endPeriod() === 'idle');
    for (const [bucket] of idle) this.#leases.delete(bucket);
    await Promise.all(idle.map(([, lease]) => lease.handBack()));
    await this.#core.database.run((db) =>
      // It skips rows that are in use, so it cannot deadlock with a batch of moves.
      sql`delete from buckets where name in (
            select name from buckets where full_at < extract(epoch from now()) for update skip locked)`.execute(
        db,
      ),
    );
  }
}
