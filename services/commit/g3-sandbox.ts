import { passGate } from '../core/ledger/record.ts';
import { Refusal } from '../core/problems/refusal.ts';
import { stateDigest } from '../core/rehearsal/changes.ts';
import { isDryRun } from '../core/rehearsal/dry-run.ts';
import { checkWrite, rehearse, type Rehearsed } from '../core/rehearsal/rehearse.ts';
import type { Commit, Write } from './write.ts';

/** G3, first half: what can be judged without holding the resource. */
export function checkSchema({ intent, trail }: Write): void {
  checkWrite(intent);
  const { schema, sandbox } = intent.resource;
  if (!sandbox) passGate(trail, 'sandbox', schema ? 'schema' : 'not-required');
}

/** G3, second half. Returns the ETag that the write must be sent under, if any. */
export async function passSandbox(
  commit: Commit,
  { intent, trail, grant }: Write,
): Promise<string | undefined> {
  const { sandbox } = intent.resource;
  if (!sandbox) return undefined;
  const requirePreviewed = (basis: Rehearsed['basis']): void => {
    if (grant && stateDigest(basis, sandbox.ignore, grant.id) !== grant.previewedDigest) {
      throw new Refusal('precondition-failed', { approvalId: grant.id });
    }
  };
  const { etag } = await rehearse(commit, { intent, sandbox, trail }, requirePreviewed);
  passGate(trail, 'sandbox', isDryRun(intent, sandbox) ? 'dry-run' : 'shadow');
  return sandbox.precondition === 'etag' ? etag : undefined;
}
