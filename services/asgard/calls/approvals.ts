import { z } from 'zod';
import type { Caller } from '../../core/identity/caller.ts';
import type { Trail } from '../../core/ledger/record.ts';
import type { Requirement } from '../../core/policy/evaluate.ts';
import { Refusal } from '../../core/problems/refusal.ts';
import type { ApprovalPayload } from '../../core/store/approval-payload.ts';
import type { Vote } from '../../core/store/moves.ts';
import { readsPayloadsOf } from '../access.ts';
import {
  approvalInTenant,
  payloadsOf,
  rulesToVoteOn,
  visibleApprovals,
  vote,
  type Approval,
} from '../approvals.ts';
import { nextCursor, noInput, pageInput, parseInput, type Asgard, type Call } from '../call.ts';

/** A page ends early once its payloads come to this. */
const MAX_PAGE_BYTES = 4 * 1024 * 1024;

const listQuery = z.strictObject({
  state: z.enum(['pending', 'approved', 'denied', 'expired']).optional(),
  ...pageInput,
});
const decisionBody = z.strictObject({ decision: z.enum(['approve', 'deny']) });

export interface ShownApproval {
  readonly approvalId: string;
  readonly state: Approval['state'];
  readonly used: boolean;
  readonly createdAt: string;
  readonly expiresAt: string;
  readonly requirements: readonly Omit<Requirement, 'expiresInMs'>[];
  readonly votes: readonly Omit<Vote, 'rules'>[];
  readonly request: Pick<
    Trail,
    'requestId' | 'tenant' | 'principal' | 'realm' | 'resource' | 'action'
  > &
    Partial<ApprovalPayload['request']>;
  readonly preview: ApprovalPayload['preview'];
}

export const listApprovals: Call = {
  action: 'approval.list',
  method: 'get',
  path: '/v1/approvals',
  async handle(asgard, { caller, query }) {
    const { state, limit, cursor } = parseInput(listQuery, query);
    const approvals = await visibleApprovals(asgard, caller, {
      state,
      before: cursor,
      limit: limit + 1,
    });
    let bytes = 0;
    const page = approvals.slice(0, limit).filter((approval, at) => {
      if (seesPayload(caller, approval)) bytes += approval.payloadBytes;
      return at === 0 || bytes <= MAX_PAGE_BYTES;
    });
    const positions = approvals.map(({ position }) => position);
    return {
      approvals: await shownTo(asgard, caller, page),
      nextCursor: nextCursor(positions, page.length),
    };
  },
};

export const getApproval: Call = {
  action: 'approval.get',
  method: 'get',
  path: '/v1/approvals/:id',
  async handle(asgard, { caller, id, query }) {
    parseInput(noInput, query);
    const [approval] = await visibleApprovals(asgard, caller, { id, limit: 1 });
    if (approval) return showOne(asgard, caller, approval);
    await approvalInTenant(asgard, caller, id);
    throw new Refusal('role-missing');
  },
};

export const decideApproval: Call = {
  action: 'approval.decide',
  method: 'post',
  path: '/v1/approvals/:id',
  async handle(asgard, { caller, id, query, readBody }) {
    parseInput(noInput, query);
    const { decision } = parseInput(decisionBody, await readBody());
    return showOne(asgard, caller, await vote(asgard, caller, id, decision));
  },
};

/** Only approvers and auditors see the payload. Never the caller: a preview is upstream state. */
function seesPayload(caller: Caller, approval: Approval): boolean {
  if (caller.name === approval.principal) return false;
  return rulesToVoteOn(caller, approval).length > 0 || readsPayloadsOf(caller, approval.tenant);
}

async function shownTo(
  asgard: Asgard,
  caller: Caller,
  approvals: readonly Approval[],
): Promise<object[]> {
  const payloads = await payloadsOf(
    asgard,
    approvals.filter((approval) => seesPayload(caller, approval)),
  );
  return approvals.map((approval) => shown(approval, payloads.get(approval.id)));
}

async function showOne(asgard: Asgard, caller: Caller, approval: Approval): Promise<object> {
  const [one] = await shownTo(asgard, caller, [approval]);
  return one as object;
}

function shown(approval: Approval, payload: ApprovalPayload | undefined): ShownApproval {
  const { id, tenant, principal } = approval;
  const { requestId, realm, resource, action } = JSON.parse(approval.trail) as Trail;
  return {
    approvalId: id,
    state: approval.state,
    used: approval.used_by !== null,
    createdAt: approval.created_at.toISOString(),
    expiresAt: approval.expires_at.toISOString(),
    requirements: approval.requirements.map(({ rule, approvers, quorum }) => ({
      rule,
      approvers,
      quorum,
    })),
    votes: approval.votes.map(({ approver, decision, at }) => ({ approver, decision, at })),
    request: { requestId, tenant, principal, realm, resource, action, ...payload?.request },
    preview: payload?.preview ?? null,
  };
}
