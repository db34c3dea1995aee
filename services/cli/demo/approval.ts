import type { PublicKey } from '../../core/ledger/keys.ts';
import { verifyReceipt } from '../../core/ledger/receipt.ts';
import type { Receipt } from '../../core/ledger/record-schema.ts';
import type { LedgerRecord } from '../../core/ledger/record.ts';
import { pollUntil } from '../stack/poll.ts';
import type { Reply, Tour } from './tour.ts';

interface Approvals {
  readonly approvals: readonly {
    readonly approvalId: string;
    readonly request: Readonly<Record<string, string>>;
  }[];
}

export async function approval(tour: Tour): Promise<void> {
  await evidence(tour, await approvedRefund(tour));
}

async function approvedRefund(tour: Tour): Promise<Reply> {
  tour.scene('A person approves');
  const writesBefore = tour.writes;
  tour.tell(
    'huginn asks for a refund of 120. Over 50, the rule wants someone in finance, so the call waits.',
  );
  const held = tour.gateway('/refunds', {
    as: 'huginn',
    key: 'refund-1',
    body: { order: 'A-17', amount: 120 },
  });
  const { approvalId, request } = await pollUntil(
    async () => (await tour.asgard<Approvals>('/v1/approvals?state=pending')).json.approvals[0],
  );
  tour.tell('sigrun sees the very request:');
  tour.show(`${request.principal}: ${request.method} ${request.path} ${request.body}`);
  tour.check('Nothing has reached the CRM yet.', tour.writes === writesBefore);

  await tour.asgard(`/v1/approvals/${approvalId}`, { as: 'sigrun', body: { decision: 'approve' } });
  const refund = await held;
  tour.tell("She approves, and huginn's call returns:");
  tour.show(`${refund.status} ${refund.text}`);
  tour.check(
    'The refund was made once.',
    refund.status === 200 && tour.writes === writesBefore + 1,
  );
  return refund;
}

async function evidence(tour: Tour, { headers }: Reply): Promise<void> {
  tour.scene('An outsider can check');
  const { json: audit } = await tour.asgard<{ records: LedgerRecord[] }>(
    `/v1/audit?order=asc&requestId=${String(headers['x-norngate-request-id'])}`,
  );
  tour.tell("The refund's request id finds its records in the hash-chained ledger:");
  for (const { index, kind, gate, decision, reason, approver, status } of audit.records) {
    const what = [status ?? reason ?? decision, approver && `by ${approver}`]
      .filter(Boolean)
      .join(' ');
    tour.show(`#${String(index).padEnd(4)}${kind.padEnd(10)}${String(gate).padEnd(13)}${what}`);
  }

  const { json: receipt } = await tour.asgard<Receipt>(
    `/v1/receipts/${String(headers['x-norngate-outcome-id'])}`,
  );
  const { keys } = (await tour.asgard<{ keys: PublicKey[] }>('/v1/keys')).json;
  tour.check(
    `Its receipt verifies with the public key ${receipt.keyId}.`,
    verifyReceipt(receipt, keys),
  );
  tour.check(
    'With another approver written into it, it does not.',
    !verifyReceipt({ ...receipt, approvedBy: ['huginn'] }, keys),
  );
}
