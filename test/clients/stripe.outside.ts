// Stripe's own SDK, around examples/payments.
import { beforeAll, expect, test } from '@jest/globals';
import { Stripe } from 'stripe';
import { keyOf } from '../support/config.ts';
import { failureOf, startExample } from './example.ts';
import { startRelay } from './relay.ts';
import { startStripe, STRIPE_KEY } from './stripe-stand-in.ts';

let upstream, stack, stripe, gatePort;
const clientAt = (port, key = keyOf('huginn')) =>
  new Stripe(key, { host: '127.0.0.1', port, protocol: 'http' });
beforeAll(async () => {
  upstream = await startStripe();
  stack = await startExample('payments', upstream.url, { 'stripe-key': STRIPE_KEY });
  gatePort = Number(new URL(stack.gateway).port);
  stripe = clientAt(gatePort);
});

const amountsOf = (charge) => upstream.refundsOf(charge).map(({ amount }) => amount);
const triesOf = (charge) =>
  upstream.seen.filter(({ body }) => new URLSearchParams(body).get('charge') === charge);

test("a small refund passes as it was sent, with the account's key", async () => {
  const charge = 'ch_small';
  const refund = await stripe.refunds.create({ charge, amount: 5000, metadata: { ticket: 'a 7' } });
  expect(refund).toMatchObject({ object: 'refund', amount: 5000 });
  expect(triesOf(charge)).toMatchObject([
    {
      body: 'charge=ch_small&amount=5000&metadata[ticket]=a%207',
      headers: { authorization: `Bearer ${STRIPE_KEY}`, 'stripe-version': Stripe.API_VERSION },
    },
  ]);
  expect((await stripe.refunds.list({ charge })).data).toEqual([{ ...refund }]);
});

test('one cent more waits for finance', async () => {
  const charge = 'ch_large';
  const approval = await stack.held(stripe.refunds.create({ charge, amount: 5001 }));
  expect(approval.request.body).toBe('charge=ch_large&amount=5001');
  expect(triesOf(charge)).toEqual([]);
  expect(await approval.approve()).toMatchObject({ amount: 5001 });

  const other = await stack.held(stripe.refunds.create({ charge, amount: 5002 }));
  expect(await failureOf(other.deny())).toBeInstanceOf(Stripe.errors.StripePermissionError);
  expect(amountsOf(charge)).toEqual([5001]);
});

test('a refund that nobody decided in time can be made again once it is approved', async () => {
  const refund = () => stripe.refunds.create({ charge: 'ch_late', amount: 9000 });
  const error = await failureOf(refund());
  expect(error).toMatchObject({ type: 'StripeAPIError', code: 'approval-timeout' });
  await stack.decide((await stack.waiting())[0].approvalId, 'approve');
  await refund();
  expect(amountsOf('ch_late')).toEqual([9000]);
});

test.each([
  [{ amount: 1_000_001 }, {}, 'Hand it to finance'],
  [{}, {}, 'Name the amount'],
  [{ amount: 1 }, { stripeAccount: 'acct_other' }, 'this account only'],
])('a denial of %j %j is a StripePermissionError with our reason', async (more, options, why) => {
  const error = await failureOf(stripe.refunds.create({ charge: 'ch_no', ...more }, options));
  expect(error).toBeInstanceOf(Stripe.errors.StripePermissionError);
  expect(error).toMatchObject({
    statusCode: 403,
    code: 'policy-denied',
    message: expect.stringContaining(why),
  });
  expect(triesOf('ch_no')).toEqual([]);
});

test("the account's own key does not open the gate", async () => {
  expect(await failureOf(clientAt(gatePort, STRIPE_KEY).refunds.list())).toBeInstanceOf(
    Stripe.errors.StripeAuthenticationError,
  );
});

test("Stripe's own refusal comes through as it is", async () => {
  const charge = 'ch_spent';
  upstream.refunds.push({ charge, amount: 5_000_000 });
  expect(await failureOf(stripe.refunds.create({ charge, amount: 1 }))).toMatchObject({
    type: 'StripeInvalidRequestError',
    message: 'More than is left to refund.',
  });
});

test("the SDK's retry refunds once when its connection to the gate is lost", async () => {
  let answers = 0;
  const port = await startRelay({ host: '127.0.0.1', port: gatePort }, (chunk, sdk) =>
    answers++ === 0 ? sdk.destroy() : sdk.write(chunk),
  );
  const refund = await clientAt(port).refunds.create({ charge: 'ch_near', amount: 700 });
  expect(refund.lastResponse.headers['idempotent-replayed']).toBe('true');
  expect(triesOf('ch_near')).toHaveLength(1);
  expect(upstream.refundsOf('ch_near')).toEqual([{ ...refund }]);
});

test.each([
  ['a small refund', 800, (call) => call],
  ['an approved one', 8000, async (call) => (await stack.held(call)).approve()],
])("it makes %s once when the gate's connection to Stripe is lost", async (_, amount, finish) => {
  const charge = `ch_far${amount}`;
  upstream.answersToLose = 1;
  const refund = await finish(stripe.refunds.create({ charge, amount }));
  expect(upstream.refundsOf(charge)).toEqual([{ ...refund }]);
  const keys = triesOf(charge).map(({ headers }) => headers['idempotency-key']);
  expect(keys).toEqual([expect.any(String), keys[0]]);
  const { records } = (
    await stack.asgard(`/v1/audit?order=asc&kind=outcome&resource=refund:${charge}`)
  ).json;
  expect(records).toMatchObject([
    { status: 'unknown', billable: false },
    { status: 'committed', supersedes: records[0].outcomeId },
  ]);
});

// Last, as it uses up the day's total.
test('a large refund cannot pass as many small ones', async () => {
  const piece = () => stripe.refunds.create({ charge: 'ch_pieces', amount: 5000 });
  let error;
  for (let count = 0; count < 11 && !error; count++) await piece().catch((why) => (error = why));
  expect(error).toBeInstanceOf(Stripe.errors.StripePermissionError);
  expect(error.message).toContain('total');
  const small = upstream.refunds.filter(({ amount }) => amount <= 5000);
  const total = small.reduce((sum, { amount }) => sum + amount, 0);
  expect(total).toBeGreaterThan(45_000);
  expect(total).toBeLessThanOrEqual(50_000);
});
