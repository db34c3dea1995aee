import type { Snapshot } from '../core/config/snapshot.ts';
import { Refusal } from '../core/problems/refusal.ts';
import { plainHost } from '../core/request/headers.ts';
import { READ_METHODS } from '../core/request/intent.ts';
import type { Snapshots } from '../core/store/snapshots.ts';
import type { Check } from './check.ts';

/** Whether Envoy's route leads where this snapshot says that the request's host does. */
export function agrees({ realmsByHost }: Snapshot, { request, route }: Check): boolean {
  const realm = realmsByHost.get(plainHost(request.authority));
  return route.realm === (realm?.name ?? '') && route.upstream === (realm?.upstream ?? '');
}

/**
 * Envoy and a gate hear of a change at slightly different moments. A request that falls between
 * the two is judged wholly by the snapshot that its route was made from.
 */
export async function snapshotOfRoute(snapshots: Snapshots, check: Check): Promise<Snapshot> {
  const find = (): Snapshot | undefined =>
    snapshots.recent.find((snapshot) => agrees(snapshot, check));
  return find() ?? (await snapshots.refresh().then(find)) ?? snapshots.current;
}

/** An Envoy with other ideas would carry the credential to the wrong place, or skip G3 and G4. */
export function requireFittingRoute(snapshot: Snapshot, check: Check): void {
  const expected = READ_METHODS.includes(check.request.method) ? 'read' : 'write';
  if (check.route.route !== expected || !agrees(snapshot, check))
    throw new Refusal('envoy-mismatch');
}
