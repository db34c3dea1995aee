import { readdirSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { Dice } from '../../services/cli/drill/dice.ts';
import { FAULTS } from '../../services/cli/drill/faults.ts';
import { planRounds } from '../../services/cli/drill/schedule.ts';
import { planWrite } from '../../services/cli/drill/workload.ts';
import { norngate, tempFolder } from '../support/processes.ts';

test('a seed gives the same faults and writes each time, and another seed others', () => {
  const planOf = (seed) => {
    const dice = new Dice(String(seed));
    return [planRounds(seed, 1000, 50), Array.from({ length: 50 }, (_, at) => planWrite(dice, at))];
  };
  expect(planOf(1)).toEqual(planOf(1));
  planOf(2).forEach((part, at) => expect(part).not.toEqual(planOf(1)[at]));
});

test.each([
  [4000, FAULTS.length],
  [100_003, 200],
  [3, 30],
])('%i writes are shared out among %i faults, of every kind', (writes, faults) => {
  const rounds = planRounds(7, writes, faults);
  expect(rounds).toHaveLength(faults);
  expect(rounds.reduce((sum, round) => sum + round.writes, 0)).toBe(writes);
  expect(rounds.filter((round) => round.strikeAfter > round.writes)).toEqual([]);
  expect(new Set(rounds.map(({ fault }) => fault))).toEqual(new Set(FAULTS));
});

test('the drill does not run in a folder that holds anything', async () => {
  const folder = tempFolder({ '.norngate': '' });
  const { status, stderr } = await norngate(['drill', 'ragnarok', '--state-dir', folder]);
  expect([status, stderr]).toEqual([2, expect.stringContaining('is not empty')]);
  expect(readdirSync(folder)).toEqual(['.norngate']);
});
