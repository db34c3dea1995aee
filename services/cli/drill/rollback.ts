import type { ledgerAcknowledge } from '../../asgard/operations/ledger-acknowledge.ts';
import type { Arena } from './arena.ts';
import { Dice } from './dice.ts';
import type { Reply, Rollback } from './evidence.ts';
import { plainWrite, type Write } from './workload.ts';

/** Restores a backup that has forgotten a key, and retries that key. It comes last, as it loses records. */
export async function rollBack(arena: Arena): Promise<Rollback> {
  const { agents, cluster, upstream, admin, stack } = arena;
  const dice = new Dice('rollback');
  let number = agents.writes.length;
  const newWrite = (): Write => plainWrite(dice, number++);
  const passes = async (write: Write): Promise<boolean> =>
    (await agents.send(write))?.status === 200;

  await cluster.backUp();
  const forgotten = newWrite();
  if (!(await arena.eventually(() => passes(forgotten))))
    throw new Error('the write that was to be forgotten did not pass');
  // Asgard notices only the loss of what it has seen.
  await admin.call('/v1/checkpoint');
  await cluster.restore({ withWal: false });
  const visitsBefore = upstream.visits.length;

  const beforeAcknowledging: (Reply | null)[] = [];
  const tryUntilJudged = async (): Promise<boolean> => {
    const tries = await arena.acrossReplicas(() =>
      Promise.all([agents.send(forgotten), agents.send(newWrite())]),
    );
    beforeAcknowledging.push(...tries.flat());
    return tries
      .flat()
      .every((reply) => reply?.reason === 'ledger-rolled-back' || reply?.outcomeId);
  };
  await Promise.all([cluster.start(), arena.eventually(tryUntilJudged)]);
  // The refusal must outlast the Asgard that found the loss.
  await stack.children.asgard[0]?.crash();
  await arena.eventually(() => arena.allServe());
  await arena.eventually(tryUntilJudged);
  const arrivals = upstream.visits.length - visitsBefore;

  const { acknowledged } = await admin.run<typeof ledgerAcknowledge>('ledger.acknowledge', {});
  const resumed = await arena.eventually(() => passes(newWrite()));
  return { beforeAcknowledging, arrivals, wasAcknowledged: acknowledged, resumed };
}
