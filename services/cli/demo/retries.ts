import type { Reply, Tour } from './tour.ts';

const OUTCOME_ID = 'x-norngate-outcome-id';
const AT_ONCE = 50;

export async function retries(tour: Tour): Promise<void> {
  const write = (key: string): Promise<Reply> =>
    tour.gateway('/records/4471', { as: 'huginn', key, body: { field: 'value' } });

  tour.scene('An agent writes');
  tour.tell('huginn sends POST /records/4471 {"field": "value"} with an Idempotency-Key.');
  const first = await write('idem_abc123');
  tour.show(`${first.status} ${first.text}`);
  for (const name of ['x-norngate-request-id', 'x-norngate-verdict', OUTCOME_ID, 'link']) {
    tour.show(`${name}: ${String(first.headers[name])}`);
  }
  tour.check(
    "It passed all five gates. The gate added the CRM's token, which huginn never sees.",
    first.status === 200,
  );

  tour.scene('A retry never acts twice');
  const again = await write('idem_abc123');
  tour.check(
    'The same call again: the same bytes, the same outcome id, and no second write.',
    again.text === first.text &&
      again.headers[OUTCOME_ID] === first.headers[OUTCOME_ID] &&
      tour.writes === 1,
  );
  const crowd = await Promise.all(Array.from({ length: AT_ONCE }, () => write('idem_crowd')));
  const outcomes = new Set(crowd.map(({ headers }) => headers[OUTCOME_ID]));
  tour.check(
    `${AT_ONCE} at once under a new key, over two gate replicas: one write, one outcome id.`,
    crowd.every(({ status }) => status === 200) && outcomes.size === 1 && tour.writes === 2,
  );
}
