import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { hashRanges } from '../../services/asgard/ledger/tree.ts';
import { toBase64 } from '../../services/core/ledger/checkpoint.ts';
import { inclusionPath } from '../../services/core/ledger/proof-paths.ts';
import { Database } from '../../services/core/store/database.ts';
import { atEnd, start, tempFolder } from '../support/processes.ts';
import { startStack } from '../support/stack.ts';
import { times } from '../support/wait.ts';
import { go, INSTALL_MS } from './tools.ts';

const SIGNED_SIZES = [255, 256, 257, 511, 512, 513, 1023, 1024, 1025];
const LAST_SIZE = 1150;
const SIZES = [1, 2, 3, 4, 5, ...SIGNED_SIZES, 768, LAST_SIZE];
const IDS = ['1', '%22%5D', '%E2%82%AC', '%F0%9F%98%80', '%E2%80%A8'];

let stack, folder, records, oldKeys, keys, head;
const proofs = [];
const get = async (path) => (await stack.asgard(`/v1/${path}`)).json;
const verifiers = async () => (await get('keys')).keys.map(({ verifier }) => verifier);
const sizeOf = (checkpoint) => Number(checkpoint.split('\n')[1]);

/** Each call and each read adds one record, so a size can be reached exactly. */
async function growTo(size) {
  let missing = size - sizeOf((await stack.asgard('/v1/checkpoint')).text) - 1;
  await times(8, async () => {
    while (missing-- > 0) await stack.read(`/records/${IDS[missing % IDS.length]}`);
  });
}

/** A write adds its admission, and then its outcome. */
async function outcomeAt(index) {
  await growTo(index - 1);
  return (await stack.write('/records/1', { index })).outcomeId;
}

beforeAll(async () => {
  folder = tempFolder();
  await go('build', '-o', join(folder, 'verifier'), '.');
  stack = await startStack();
  oldKeys = await verifiers();
  const prove = async (id) =>
    proofs.push({ kind: 'inclusion', ...(await get(`receipts/${id}/proof`)) });
  const outcomes = [];
  for (const index of [254, 510, 768, 1022]) {
    if (index === 768) await stack.operate('trust.rotate', { approval: true });
    outcomes.push(await outcomeAt(index));
    for (let count = 0; count < 3; count++) await prove(outcomes.at(-1));
  }
  await growTo(LAST_SIZE);
  head = (await stack.asgard('/v1/checkpoint')).text;
  for (const id of outcomes) await prove(id);
  keys = await verifiers();
  records = (await stack.pages('/v1/audit?order=asc&limit=1000')).flatMap(
    ({ json }) => json.records,
  );
}, INSTALL_MS);

async function verdicts(claims, ledger = records) {
  const file = join(folder, 'claims.json');
  writeFileSync(
    file,
    JSON.stringify({
      records: ledger,
      claims: claims.map((claim) => ({ verifiers: keys, ...claim })),
    }),
  );
  const { stdout, stderr, status } = await start(join(folder, 'verifier'), [file]).ended;
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

async function expectAll(verdict, claims, ledger) {
  const given = await verdicts(claims, ledger);
  expect(given).toHaveLength(claims.length);
  const judged = claims.map((claim, at) => ({ ...claim, verdict: given[at] }));
  expect(judged.filter((each) => !verdict.test(each.verdict))).toEqual([]);
}

const OK = /^ok$/;
const BAD_PROOF = /invalid transparency proof/;

function flipped(base64, at = 0) {
  const bytes = Buffer.from(base64, 'base64');
  bytes[at] ^= 1;
  return bytes.toString('base64');
}

/** With a hash too many, and with each hash changed or left out. */
const altered = ({ hashes, ...claim }) =>
  [
    [...hashes, head.split('\n')[2]],
    ...hashes.flatMap((hash, at) => [hashes.with(at, flipped(hash)), hashes.toSpliced(at, 1)]),
  ].map((each) => ({ ...claim, hashes: each }));

const roots = () =>
  [...proofs.map(({ checkpoint }) => checkpoint), head].map((checkpoint) => ({
    kind: 'root',
    checkpoint,
  }));

test('checkpoints open, and have the root that Go computes from the records', async () => {
  expect(roots().map(({ checkpoint }) => sizeOf(checkpoint))).toEqual(
    expect.arrayContaining([...SIGNED_SIZES, LAST_SIZE]),
  );
  await expectAll(OK, roots());
});

test('a checkpoint opens only with the key of its time', async () => {
  expect(keys.slice(1)).toEqual(oldKeys);
  const signed = (isEarly, verifiers) =>
    roots()
      .filter(({ checkpoint }) => sizeOf(checkpoint) < 768 === isEarly)
      .map((claim) => ({ ...claim, verifiers }));
  await expectAll(OK, [...signed(true, oldKeys), ...signed(false, [keys[0]])]);
  await expectAll(/no verifiable signatures/, [
    ...signed(false, oldKeys),
    ...signed(true, [keys[0]]),
  ]);
});

test('a checkpoint with another origin, size, root or signature is refused', async () => {
  const [origin, size, root, , line] = head.split('\n');
  const signature = line.split(' ')[2];
  const notes = [
    head.replace(origin, `${origin}x`),
    head.replace(`\n${size}\n`, `\n${size - 1}\n`),
    head.replace(root, flipped(root)),
    head.replace(signature, flipped(signature, 10)),
  ];
  await expectAll(
    /invalid signature/,
    notes.map((checkpoint) => ({ kind: 'root', checkpoint })),
  );
});

test('a record that is changed, dropped or moved gives another root', async () => {
  for (const ledger of [
    ...[0, 256, LAST_SIZE - 1].map((at) => records.with(at, { ...records[at], reason: 'changed' })),
    records.toSpliced(512, 1),
    records.toSpliced(255, 2, records[256], records[255]),
  ])
    await expectAll(/another root/, [{ kind: 'root', checkpoint: head }], ledger);
});

test("a receipt's proof holds for its record and its checkpoint, and for nothing else", async () => {
  expect(new Set(proofs.map(({ index }) => index))).toEqual(new Set([254, 510, 768, 1022]));
  await expectAll(OK, proofs);
  await expectAll(BAD_PROOF, [
    ...proofs.flatMap(altered),
    ...proofs.map((proof) => ({ ...proof, index: proof.index - 1 })),
    ...proofs.map((proof) => ({ ...proof, checkpoint: head })),
  ]);
  await expectAll(
    BAD_PROOF,
    proofs,
    records.map((record) => ({ ...record, billable: false })),
  );
});

// The API proves only outcomes, and only in the newest tree. These are the two functions behind it.
test('the stored tree proves each boundary index in each boundary size', async () => {
  const database = new Database(stack.info().databaseUrl);
  atEnd(() => database.close());
  const claims = [];
  for (const size of SIZES) {
    for (const index of new Set([0, size - 1, ...SIZES.filter((each) => each < size)])) {
      const hashes = await database.run((db) => hashRanges(db, inclusionPath(index, size)));
      claims.push({ kind: 'inclusion', index, size, hashes: hashes.map(toBase64) });
    }
  }
  await expectAll(OK, claims);
  await expectAll(BAD_PROOF, claims.flatMap(altered));
});

test('consistency holds between each two boundary sizes, equal ones too', async () => {
  const claims = [];
  for (const size of SIZES) {
    const { checkpoint } = roots().find((each) => sizeOf(each.checkpoint) === size) ?? {};
    for (const from of SIZES.filter((each) => each <= size)) {
      const { hashes } = await get(`consistency?from=${from}&to=${size}`);
      claims.push({ kind: 'consistency', from, size, checkpoint, hashes });
    }
  }
  await expectAll(OK, claims);
  await expectAll(BAD_PROOF, claims.flatMap(altered));
  const rewritten = records.with(0, { ...records[0], reason: 'changed' });
  await expectAll(
    BAD_PROOF,
    claims.filter(({ checkpoint }) => checkpoint),
    rewritten,
  );
});
