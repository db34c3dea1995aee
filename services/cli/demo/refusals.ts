import { pollUntil } from '../stack/poll.ts';
import { problemName, type Call, type Reply, type Tour } from './tour.ts';

export async function refusals(tour: Tour): Promise<void> {
  tour.scene('Each gate can say no');
  const writesBefore = tour.writes;
  const expect = (what: string, status: number, reply: Reply): void => {
    if (reply.status !== status) tour.check(`${what} gives ${status}`, false);
    const type = problemName(reply.json);
    tour.show(`${what.padEnd(40)}${status} ${type.padEnd(19)}at ${String(reply.json.gate)}`);
  };
  const record = (call: Call): Promise<Reply> =>
    tour.gateway('/records/4471', { as: 'huginn', ...call });
  const refund = (): Promise<Reply> =>
    tour.gateway('/refunds', {
      as: 'huginn',
      key: 'doubtful',
      body: { amount: 900 },
      headers: { prefer: 'wait=1' },
    });

  expect('No API key', 401, await record({ as: undefined }));
  expect('A write without an Idempotency-Key', 400, await record({ body: { field: 'x' } }));
  const limited = await pollUntil(async () => {
    const reply = await record({ as: 'muninn' });
    return reply.status === 429 ? reply : undefined;
  });
  expect('muninn, over its rate limit', 429, limited);
  expect('A resource that no rule allows', 403, await tour.gateway('/models/1', { as: 'huginn' }));
  const unanswered = await refund();
  expect('A refund of 900 that nobody decides', 408, unanswered);
  await tour.asgard(`/v1/approvals/${String(unanswered.json.approvalId)}`, {
    as: 'sigrun',
    body: { decision: 'deny' },
  });
  expect('The same, once sigrun has denied it', 403, await refund());
  expect(
    'A credit of -5, tried on a copy',
    500,
    await record({ key: 'negative', body: { credit: -5 } }),
  );
  expect(
    'An old key on a new request',
    409,
    await record({ key: 'idem_abc123', body: { field: 'other' } }),
  );
  tour.check('None of these reached the CRM.', tour.writes === writesBefore);
}
