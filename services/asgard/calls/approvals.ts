import { z } from 'zod';
import type { Caller } from '../../core/identity/caller.ts';
import type { Trail } from '../../core/ledger/record.ts';
import { Refusal } from '../../core/problems/refusal.ts';
import { openPayload } from '../../core/store/approval-payload.ts';
import { readsPayloadsOf } from '../access.ts';
import {
  approvalInTenant,
  rulesToVoteOn,
  visibleApprovals,
  vote,
  type Approval,
} from '../approvals.ts';
import { nextCursor, noInput, pageInput, parseInput, type Asgard, type Call } from '../call.ts';

const listQuery = z.strictObject({
  state: z.enum(['pending', 'approved', 'denied', 'expired']).optional(),
  ...pageInput,
});
const decisionBody = z.strictObject({ decision: z.enum(['approve', 'deny']) });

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
    return {
      approvals: approvals.slice(0, limit).map((approval) => shownTo(asgard, caller, approval)),
      nextCursor: nextCursor(
        approvals.map(({ position }) => position),
        limit,
      ),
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
    if (approval) return shownTo(asgard, caller, approval);
    await approvalInTenant(asgard, caller, id);
    throw new Refusal('role-missing');
  },
};

export const decideApproval: Call = {
  action: 'approval.decide',
  method: 'post',
  path: '/v1/approvals/:id',
  async handle(asgard, { caller, id, query, body }) {
    parseInput(noInput, query);
    const { decision } = parseInput(decisionBody, body);
    return shownTo(asgard, caller, await vote(asgard, caller, id, decision));
  },
};

/** Only approvers and auditors see the payload. Never the caller: a preview is upstream state. */
function shownTo({ keyring }: Asgard, caller: Caller, approval: Approval): object {
  const { id, tenant, principal } = approval;
  const { requestId, realm, resource, action } = JSON.parse(approval.trail) as Trail;
  const seesPayload =
    caller.name !== principal &&
    (rulesToVoteOn(caller, approval).length > 0 || readsPayloadsOf(caller, tenant));
  const payload = seesPayload ? openPayload(keyring, id, approval.sealed_payload) : undefined;
  return {
    approvalId: id,
    state: approval.state,
    used: approval.used_by !== null,
    createdAt: approval.created_at,
    expiresAt: approval.expires_at,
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
