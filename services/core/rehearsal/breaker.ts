import { LRUCache } from 'lru-cache';
import CircuitBreaker from 'opossum';
import { Refusal } from '../problems/refusal.ts';
import { Silence, type Rehearsal } from './upstream-state.ts';

const OPEN_SECONDS = 2;

type Work = () => Promise<unknown>;

const breakers = new LRUCache<string, CircuitBreaker<[Work]>>({
  max: 1024,
  dispose: (breaker) => breaker.shutdown(),
  memoMethod: () =>
    new CircuitBreaker((work: Work) => work(), {
      timeout: false,
      volumeThreshold: 5,
      resetTimeout: OPEN_SECONDS * 1000,
      // Any answer shows that the target is there, so a caller's bad writes do not open it.
      errorFilter: (error) => !(error instanceof Silence),
      rollingPercentilesEnabled: false,
      enableSnapshots: false,
    }),
});

/** While a sandbox's target is silent, its writes are refused at once and hold no resource. */
export async function behindBreaker<T>(
  { intent, sandbox }: Rehearsal,
  work: () => Promise<T>,
): Promise<T> {
  const { realm, resource } = intent;
  const breaker = breakers.memo(
    `${realm.name} ${resource.type} ${realm.upstream} ${sandbox.upstream}`,
  );
  try {
    return (await breaker.fire(work)) as T;
  } catch (error) {
    if ((error as { code?: string }).code !== 'EOPENBREAKER') throw error;
    throw new Refusal('sandbox-unavailable', { retryAfterSeconds: OPEN_SECONDS });
  }
}
