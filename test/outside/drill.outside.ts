import { cpSync, existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { FAULTS } from '../../services/cli/drill/faults.ts';
import { reportOn, reportText } from '../../services/cli/drill/report.ts';
import { norngate, tempFolder } from '../support/processes.ts';

const state = join(tempFolder(), 'state');
const kept = (name) => join(state, 'evidence', name);

let run;
beforeAll(async () => {
  const options = ['--seed', '1', '--state-dir', state, '--output', 'json'];
  run = await norngate(['drill', 'ragnarok', ...options]);
  if (run.status === 0) return;
  // A violation hangs on timing, and may not come again.
  const folder = mkdtempSync(join(tmpdir(), 'norngate-drill-'));
  for (const name of ['evidence', 'logs'].filter((each) => existsSync(join(state, each))))
    cpSync(join(state, name), join(folder, name), { recursive: true });
  console.error(`The drill failed. See ${folder}\n${run.stdout}${run.stderr}`);
}, 400_000);

function readEvidence() {
  const lines = (name) => readFileSync(kept(name), 'utf8').trimEnd().split('\n');
  const items = (name) => lines(name).map((line) => JSON.parse(line));
  const lists = ['writes', 'replies', 'visits', 'receipts'];
  return {
    ...items('run.json')[0],
    ...items('keys.json')[0],
    ...Object.fromEntries(lists.map((name) => [name, items(`${name}.jsonl`)])),
    ledger: lines('ledger.jsonl'),
  };
}

test('every guarantee holds through every kind of fault', () => {
  const { rules, faults, outcomes, writes } = JSON.parse(run.stdout);
  expect(rules.flatMap(({ examples }) => examples)).toEqual([]);
  expect(run.status).toBe(0);
  expect(rules).toHaveLength(8);
  for (const { checked } of rules) expect(Object.values(checked)).not.toContain(0);
  expect(faults.map(({ name, count }) => [name, count])).toEqual(
    FAULTS.map(({ name }) => [name, 1]),
  );
  expect(writes.count).toBeGreaterThanOrEqual(4000);
  // The faults have met writes on their way.
  expect(outcomes.committed).toBeGreaterThan(0);
  expect(outcomes.failed).toBeGreaterThan(0);
});

test('the evidence that it keeps gives the same verdicts, and its ledger verifies offline', async () => {
  expect(reportOn(readEvidence(), 0).rules).toEqual(JSON.parse(run.stdout).rules);
  const verify = ['audit', 'verify', kept('ledger.jsonl'), '--keys', kept('keys.json')];
  expect((await norngate(verify)).status).toBe(0);
});

/** The only delivery of a write that had no trouble. */
function plainVisit({ visits, writes }, type = 'order') {
  return visits.find(
    ({ write, answer }) =>
      writes[write]?.type === type &&
      writes[write].realm === 'direct' &&
      answer?.status === 200 &&
      visits.filter((visit) => visit.write === write).length === 1,
  );
}

const firstSuccess = ({ replies }) => replies.find(({ status }) => status === 200);
const counterOf = ({ remains }, kind) => remains.counters.find(({ name }) => name.startsWith(kind));

/** Makes a further write's delivery look like one of an earlier write, as after a forgotten key. */
function deliverAgain(evidence, result) {
  const { visits, writes, replies } = evidence;
  const first = plainVisit(evidence);
  const second = visits.findLast(
    (visit) =>
      visit.result === result &&
      visit.answer?.status < 500 &&
      writes[visit.write].type === 'order' &&
      writes[visit.write].agent === writes[first.write].agent,
  );
  for (const reply of replies) if (reply.requestId === second.requestId) reply.write = first.write;
  evidence.replies = replies.filter(({ write }) => write !== second.write);
  second.write = first.write;
}

const BREACHES = [
  ['once', /acted as req_\w+ and as req_/, (evidence) => deliverAgain(evidence, 'acted')],
  ['once', /was sent again/, (evidence) => deliverAgain(evidence, 'rejected')],
  [
    'admitted',
    /without a record/,
    ({ visits }) => visits.push({ requestId: 'none', path: '/direct/refund', result: 'acted' }),
  ],
  ['admitted', /before its record/, (evidence) => (plainVisit(evidence).arrivedAt -= 60_000)],
  ['admitted', /on a record for order/, (evidence) => (plainVisit(evidence).path += '-other')],
  [
    'admitted',
    /without an approval/,
    (evidence) => (evidence.writes[plainVisit(evidence).write].type = 'refund'),
  ],
  [
    'admitted',
    /though it was forbidden/,
    (evidence) => {
      evidence.writes[plainVisit(evidence, 'account').write].body.fate = 'forbidden';
    },
  ],
  ['answered', /has no record/, (evidence) => (firstSuccess(evidence).requestId = 'req_lost')],
  ['answered', /not in the ledger/, (evidence) => (firstSuccess(evidence).outcomeId = 'out_lost')],
  ['answered', /names no outcome/, (evidence) => delete firstSuccess(evidence).outcomeId],
  ['answered', /not what the upstream answered/, (evidence) => (firstSuccess(evidence).body = '')],
  ['answered', /says committed/, (evidence) => (plainVisit(evidence).result = 'dropped')],
  ['answered', /no genuine receipt/, ({ receipts }) => receipts.pop()],
  ['answered', /no genuine receipt/, ({ receipts }) => (receipts[0].sig = receipts[1].sig)],
  [
    'in-turn',
    /began on \/direct\/seat\/\d before/,
    (evidence) => (plainVisit(evidence, 'seat').ended = Infinity),
  ],
  ['counted', /limit\S+ stands at/, (evidence) => counterOf(evidence, 'limit').total--],
  ['counted', /limit\S+ allows/, ({ allowances }) => (allowances.limit /= 2)],
  ['counted', /budget\S+ stands at/, (evidence) => counterOf(evidence, 'budget').charged++],
  ['counted', /budget\S+ allows/, ({ allowances }) => (allowances.budget /= 2)],
  [
    'verified',
    /Record 0 was changed/,
    ({ ledger }) => (ledger[0] = ledger[0].replace('"applied"', '"changed"')),
  ],
  ['verified', /does not extend its checkpoint/, ({ ledger }) => ledger.splice(1, 1)],
  ['finished', /no final answer/, ({ writes }) => delete writes[0].tookMs],
  ['finished', /did not recover/, ({ blows }) => delete blows[0].recoveryMs],
  ['finished', /key k is claimed/, ({ remains }) => remains.unfinished.push('key k is claimed')],
  ['rolled-back', /1 writes reached/, ({ rollback }) => rollback.arrivals++],
  ['rolled-back', /did not resume/, ({ rollback }) => (rollback.resumed = false)],
];

test.each(BREACHES)('a breach is laid to the rule %s and no other: %s', (rule, words, breach) => {
  const evidence = readEvidence();
  breach(evidence);
  const report = reportOn(evidence, 0);
  const broken = report.rules.filter(({ violations }) => violations > 0);
  expect(broken.map(({ name }) => name)).toEqual([rule]);
  expect(report.passed).toBe(false);
  expect(reportText(report)).toContain(`Broken: ${broken[0].title}`);
  expect(reportText(report)).toMatch(words);
});
