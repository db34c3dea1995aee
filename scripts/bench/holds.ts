import { randomUUID } from 'node:crypto';
import { Agent, request } from 'undici';
import { pollUntil } from '../../services/cli/stack/poll.ts';
import type { StackInfo } from '../../services/cli/stack/stack.ts';
import type { Ledger } from './ledger.ts';
import { percentile, runLoad, type Load } from './load.ts';
import { askerKey, ASKERS } from './setup.ts';

const HOLDS = 2000;
const DECISIONS = 200;

/** What held requests cost the others, and how soon a decision releases one. In milliseconds. */
export async function timeHolds(
  { gateway }: StackInfo,
  ledger: Ledger,
  reads: Load,
  approverKey: string,
): Promise<[what: string, ms: number][]> {
  const p99OfReads = async (): Promise<number> => percentile(await runLoad(reads), 0.99);
  await p99OfReads();
  const usual = await p99OfReads();

  const dispatcher = new Agent();
  const answeredAt = Array.from({ length: HOLDS }, async (_, at) => {
    const { statusCode, body } = await request(`${gateway}/refunds/${at}`, {
      dispatcher,
      method: 'POST',
      headers: { host: 'bench', token: askerKey(at % ASKERS), 'idempotency-key': randomUUID() },
    });
    const text = await body.text();
    if (statusCode !== 200) throw new Error(`a held request failed: ${text}`);
    return performance.now();
  });
  // Those that are not decided end with their connections.
  for (const answer of answeredAt) answer.catch(() => {});
  const pending = await pollUntil(async () => {
    const found = await ledger.pendingApprovals();
    return found.length === HOLDS ? found : undefined;
  });
  const whileHeld = await p99OfReads();

  const releases: number[] = [];
  for (const { approvalId, request: held } of pending.slice(0, DECISIONS)) {
    const decidedAt = performance.now();
    await ledger.approve(approvalId, approverKey);
    releases.push(
      (await (answeredAt[Number(held.resource?.split(':')[1])] as Promise<number>)) - decidedAt,
    );
  }
  await dispatcher.destroy();
  return [
    ['p99 of reads, none held', usual],
    [`p99 of reads, ${HOLDS} held`, whileHeld],
    ['decision to answer, median', percentile(releases, 0.5)],
    ['decision to answer, longest', Math.max(...releases)],
  ];
}
