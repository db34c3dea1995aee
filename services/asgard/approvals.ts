import { sql, type ExpressionBuilder, type Selectable, type SelectQueryBuilder } from 'kysely';
import { hasAnyRole, type Caller } from '../core/identity/caller.ts';
import { newEntry, type Trail } from '../core/ledger/record.ts';
import { Refusal } from '../core/problems/refusal.ts';
import type { Core } from '../core/runtime/core.ts';
import { openPayload, type ApprovalPayload } from '../core/store/approval-payload.ts';
import type { Sql } from '../core/store/database.ts';
import type { ApprovalState, Vote } from '../core/store/moves.ts';
import type { Tables } from '../core/store/tables.ts';
import { isAdmin, readsOwnTenant } from './access.ts';

export type Approval = Omit<Selectable<Tables['approvals']>, 'sealed_payload'> & {
  readonly payloadBytes: number;
};

/** An approval is expired from the moment that its time is up, before any gate has recorded that. */
const currentState = sql<ApprovalState>`
  case when state in ('pending', 'approved') and used_by is null and expires_at <= now()
    then 'expired' else state end`;

function selectApprovals(db: Sql): SelectQueryBuilder<Tables, 'approvals', Approval> {
  return db
    .selectFrom('approvals')
    .select(['id', 'position', 'tenant', 'principal', 'requirements', 'votes', 'trail'])
    .select(['created_at', 'expires_at', 'used_by', currentState.as('state')])
    .select(sql<number>`coalesce(octet_length(sealed_payload), 0)`.as('payloadBytes'));
}

/** The rules whose requirement the caller can vote on. */
export function rulesToVoteOn(caller: Caller, approval: Approval): string[] {
  if (caller.tenant !== approval.tenant || caller.name === approval.principal) return [];
  return approval.requirements
    .filter(({ approvers }) => hasAnyRole(caller, approvers))
    .map(({ rule }) => rule);
}

/** Newest first, and only those that the caller asked for, may decide, or has a role to read. */
export function visibleApprovals(
  { database }: Core,
  caller: Caller,
  {
    id,
    state,
    before,
    limit,
  }: { id?: string; state?: ApprovalState; before?: number; limit: number },
): Promise<Approval[]> {
  const isInvolved = (eb: ExpressionBuilder<Tables, 'approvals'>): ReturnType<typeof eb.or> =>
    eb.or([
      eb('principal', '=', caller.name),
      sql<boolean>`jsonb_path_query_array(requirements, '$[*].approvers[*]') ?| ${caller.roles}::text[]`,
    ]);
  return database.run((db) => {
    let query = selectApprovals(db).orderBy('position', 'desc').limit(limit);
    if (!isAdmin(caller)) query = query.where('tenant', '=', caller.tenant);
    if (!isAdmin(caller) && !readsOwnTenant(caller)) query = query.where(isInvolved);
    if (id) query = query.where('id', '=', id);
    if (state) query = query.where(currentState, '=', state);
    // The same again, in the form that an index serves.
    if (state === 'pending') query = query.where('state', '=', sql.lit(state));
    if (before !== undefined) query = query.where('position', '<', String(before));
    return query.execute();
  });
}

/** By approval id. */
export async function payloadsOf(
  { database, keyring }: Core,
  approvals: readonly Pick<Approval, 'id'>[],
): Promise<Map<string, ApprovalPayload>> {
  if (approvals.length === 0) return new Map();
  const ids = approvals.map(({ id }) => id);
  const rows = await database.run((db) =>
    db.selectFrom('approvals').select(['id', 'sealed_payload']).where('id', 'in', ids).execute(),
  );
  return new Map(
    rows.flatMap(({ id, sealed_payload: sealed }) =>
      sealed ? [[id, openPayload(keyring, id, sealed)]] : [],
    ),
  );
}

/** An approval of the caller's tenant, whatever the caller's roles. */
export async function approvalInTenant(
  { database }: Core,
  caller: Caller,
  id: string,
): Promise<Approval> {
  const approval = await database.run((db) =>
    selectApprovals(db).where('id', '=', id).executeTakeFirst(),
  );
  if (!approval || (approval.tenant !== caller.tenant && !isAdmin(caller)))
    throw new Refusal('not-found');
  return approval;
}

/** Adds a vote. One deny is final, and withdraws a grant that is not yet used. */
export async function vote(
  core: Core,
  caller: Caller,
  id: string,
  { decision, reason }: { decision: Vote['decision']; reason?: string },
): Promise<Approval> {
  // A turn fails only if another vote or the grant's use came first, and there are few of those.
  for (;;) {
    const approval = await approvalInTenant(core, caller, id);
    const { state, votes, requirements } = approval;
    if (caller.name === approval.principal) throw new Refusal('self-approval');
    const rules = rulesToVoteOn(caller, approval);
    if (rules.length === 0) throw new Refusal('role-missing');
    if (state === 'denied' || state === 'expired') throw new Refusal('approval-closed');

    const hasVoted = votes.some(({ approver }) => approver === caller.name);
    if (decision === 'approve' && (state === 'approved' || hasVoted)) return approval;

    const sealedReason =
      reason &&
      core.keyring.seal(Buffer.from(reason), reasonLabel(id, caller.name)).toString('base64');
    const cast: Vote = {
      approver: caller.name,
      decision,
      rules,
      at: new Date().toISOString(),
      sealedReason,
    };
    const allVotes = [...votes, cast];
    const hasQuorum = requirements.every(
      ({ rule, quorum }) => allVotes.filter((each) => each.rules.includes(rule)).length >= quorum,
    );
    const next = decision === 'deny' ? 'denied' : hasQuorum ? 'approved' : 'pending';
    const entry = {
      ...newEntry(JSON.parse(approval.trail) as Trail, {
        kind: 'approval',
        gate: 'approval',
        ...VERDICTS[next],
      }),
      approver: caller.name,
    };
    const args = { id, votesSeen: votes.length, vote: cast, state: next } as const;
    const { applied } = await core.journal.move('vote', args, { locks: [id], entry });
    if (applied) return { ...approval, state: next, votes: allVotes };
    if (approval.used_by !== null) throw new Refusal('approval-closed');
  }
}

export function reasonOf(
  { keyring }: Core,
  id: string,
  { approver, sealedReason }: Vote,
): string | undefined {
  return (
    sealedReason &&
    keyring.open(Buffer.from(sealedReason, 'base64'), reasonLabel(id, approver)).toString()
  );
}

function reasonLabel(id: string, approver: string): string {
  return `${id} reason of ${approver}`;
}

const VERDICTS = {
  pending: { decision: null, reason: 'voted' },
  approved: { decision: 'allow', reason: 'approved' },
  denied: { decision: 'deny', reason: 'denied' },
} as const;
