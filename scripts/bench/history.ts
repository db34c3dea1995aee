import { randomUUID } from 'node:crypto';
import type { Snapshot } from '../../services/core/config/snapshot.ts';
import type { Principal } from '../../services/core/identity/caller.ts';
import { attachRequest, lineOf, PAYLOAD } from '../../services/core/ledger/payload.ts';
import {
  allowEntry,
  newId,
  newTrail,
  passGate,
  refusalEntry,
  type Entry,
  type OutcomeFields,
} from '../../services/core/ledger/record.ts';
import { evaluateRules } from '../../services/core/policy/evaluate.ts';
import { locate } from '../../services/core/policy/locate.ts';
import type { Refusal } from '../../services/core/problems/refusal.ts';
import { sha256Hex } from '../../services/core/runtime/digest.ts';

export const CROWD = 200;

/**
 * The records of one request, as the gates would make them. Of twenty, sixteen are reads, three are
 * writes and one is denied. Each principal has a rule that denies it the record of its own name.
 */
export function entriesOf(snapshot: Snapshot, serial: number): Entry[] {
  const caller = snapshot.directory.byName.get(`other-${(serial * 7) % (CROWD - 1)}`) as Principal;
  const [isDenied, isWrite] = [serial % 20 === 0, serial % 20 > 16];
  const trail = { ...newTrail(snapshot.hash), tenant: caller.tenant, principal: caller.name };
  const request = {
    method: isWrite ? 'POST' : 'GET',
    authority: 'bench',
    // One resource is in every block.
    target: `/records/${isDenied ? caller.name : serial % 20 === 1 ? 'popular' : serial}`,
    headers: new Map([
      ['user-agent', 'agent/1.0'],
      ['content-type', 'application/json'],
      ['traceparent', randomUUID()],
    ]),
    body: Buffer.from(
      isWrite ? JSON.stringify({ amount: serial % 500, note: randomUUID().repeat(2) }) : '',
    ),
    ip: '10.0.0.1',
    time: Date.now(),
  };
  attachRequest(trail, request, caller, snapshot);
  try {
    trail.rule = evaluateRules(locate(snapshot, request, caller, trail)).rule;
  } catch (error) {
    return [refusalEntry(trail, error as Refusal)];
  }
  passGate(trail, 'policy');
  passGate(trail, 'approval', 'not-required');
  if (!isWrite) return [allowEntry(trail, 'policy')];

  passGate(trail, 'sandbox', 'not-required');
  const [salt, digest, key] = [randomUUID(), sha256Hex(request.body), sha256Hex(trail.requestId)];
  const outcome: Entry & OutcomeFields = {
    ...allowEntry(trail, 'arbitration'),
    [PAYLOAD]: { encode: () => [lineOf({ v: 1, kind: 'outcome', salt, digest, key })] },
    kind: 'outcome',
    outcomeId: newId('out'),
    status: 'committed',
    billable: true,
    requestDigest: `sha256:${sha256Hex(salt + digest)}`,
    responseDigest: `sha256:${sha256Hex(salt)}`,
    approvedBy: [],
  };
  return [allowEntry(trail, 'arbitration'), outcome];
}
