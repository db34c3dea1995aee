import { createHmac } from 'node:crypto';
import type { Trail } from '../../core/ledger/record.ts';
import type { Requirement } from '../../core/policy/evaluate.ts';

const MAX_SHOWN_LENGTH = 200;

export interface Asked {
  readonly id: string;
  readonly trail: string;
  readonly requirements: readonly Requirement[];
  readonly created_at: Date;
  readonly expires_at: Date;
}

/** `text` is for a chat's incoming webhook, and `data` for programs. Neither holds a body or a query. */
export function notificationOf(asked: Asked, asgardUrl: string): string {
  const { id: approvalId, requirements, created_at: timestamp, expires_at: expiresAt } = asked;
  const { requestId, tenant, principal, realm, resource, action } = JSON.parse(
    asked.trail,
  ) as Trail;
  const url = `${asgardUrl.replace(/\/+$/, '')}/#/approvals/${approvalId}`;
  const rules = requirements.map(({ rule }) => rule);
  const text =
    `${inert(principal)} asks to ${action} ${inert(resource)} in ${inert(realm)}, ` +
    `under ${rules.map(inert).join(' and ')}. Decide: ${url}`;
  const data = {
    approvalId,
    url,
    requestId,
    tenant,
    principal,
    realm,
    resource,
    action,
    rules,
    expiresAt,
  };
  return JSON.stringify({ type: 'approval.requested', timestamp, text, data });
}

/** An agent chooses a resource's id. In these characters no chat finds a mention, a link or markup. */
function inert(text: string | null): string {
  const encode = (char: string): string =>
    Buffer.from(char).toString('hex').toUpperCase().replaceAll(/../g, '%$&');
  const encoded = (text ?? '').replaceAll(/[^\w:/-]/gu, encode);
  return `\`${encoded.length > MAX_SHOWN_LENGTH ? `${encoded.slice(0, MAX_SHOWN_LENGTH)}…` : encoded}\``;
}

/** As Standard Webhooks has them. Every try of one notification has the same id. */
export function signedHeaders(id: string, body: string, key: Buffer): Map<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return new Map([
    ['content-type', 'application/json'],
    ['user-agent', 'norngate'],
    ['webhook-id', id],
    ['webhook-timestamp', timestamp],
    ['webhook-signature', `v1,${signature}`],
  ]);
}
