// Stripe's server cannot run here. This one refunds as Stripe documents it: no amount means all that
// is left, and a key gives its first answer again, or an error if the parameters differ.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { listen } from '../support/upstream.ts';

export const STRIPE_KEY = 'key-of-the-account';
const CHARGED = 5_000_000;

const fault = (status, type, message) => [status, { error: { type, message } }];

export async function startStripe() {
  const refunds = [];
  const byKey = new Map();
  const refundsOf = (charge) => refunds.filter((each) => each.charge === charge);
  const stripe = { seen: [], refunds, refundsOf, answersToLose: 0 };

  function refund(form) {
    const charge = form.get('charge');
    const left = refundsOf(charge).reduce((rest, { amount }) => rest - amount, CHARGED);
    const amount = Number(form.get('amount') ?? left);
    if (amount > left) return fault(400, 'invalid_request_error', 'More than is left to refund.');
    const id = `re_${refunds.length + 1}`;
    refunds.push({ id, object: 'refund', charge, amount, status: 'succeeded' });
    return [200, refunds.at(-1)];
  }

  function answer({ method, url, headers }, body) {
    const { pathname, searchParams } = new URL(url, 'http://stripe');
    if (headers.authorization !== `Bearer ${STRIPE_KEY}`)
      return fault(401, 'invalid_request_error', 'No such key.');
    if (pathname !== '/v1/refunds') return fault(404, 'invalid_request_error', 'No such path.');
    if (method === 'GET')
      return [
        200,
        { object: 'list', has_more: false, data: refundsOf(searchParams.get('charge')) },
      ];
    const key = headers['idempotency-key'];
    const first = key && byKey.get(key);
    if (!first) {
      byKey.set(key, { body, result: refund(new URLSearchParams(body)) });
      return byKey.get(key).result;
    }
    return first.body === body
      ? [...first.result, { 'idempotent-replayed': 'true' }]
      : fault(400, 'idempotency_error', 'This key had other parameters.');
  }

  const serve = async (request, response) => {
    const body = await text(request);
    stripe.seen.push({ headers: request.headers, body });
    const [status, json, headers] = answer(request, body);
    if (stripe.answersToLose > 0) {
      stripe.answersToLose -= 1;
      response.destroy();
    } else {
      response.writeHead(status, { 'content-type': 'application/json', ...headers });
      response.end(JSON.stringify(json));
    }
  };
  const port = await listen(createServer((request, response) => void serve(request, response)));
  return Object.assign(stripe, { url: `http://127.0.0.1:${port}` });
}
