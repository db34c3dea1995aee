// Histories that are made here, with a key of the test's own. No stack runs.
import { createHash, generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import nacl from 'tweetnacl';
import { canonicalJson } from '../../services/core/json/canonical-json.ts';
import { signCheckpoint, verifierOf } from '../../services/core/ledger/checkpoint.ts';
import { Frontier, leafHash } from '../../services/core/ledger/merkle.ts';
import { controlEntry, newTrail } from '../../services/core/ledger/record.ts';
import { ExportVerifier, MAX_LINE_BYTES } from '../../services/core/ledger/verify.ts';
import { norngate, tempFolder } from '../support/processes.ts';

const jwk = (x) => ({
  kty: 'OKP',
  crv: 'Ed25519',
  alg: 'EdDSA',
  use: 'sig',
  kid: 'key',
  keyId: 'key',
  x,
  verifier: verifierOf('ours', x),
  createdAt: '2030-01-01T00:00:00Z',
});

function newKey() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  return { keyId: 'key', privateKey, x: publicKey.export({ format: 'jwk' }).x };
}

const key = newKey();
const keys = [jwk(key.x)];

function history(size, { from = [], origin = 'ours', signer = key } = {}) {
  const records = [...from];
  while (records.length < size) {
    const entry = controlEntry(newTrail('none'), 'caf\u00e9 \ufffd \u2028');
    const link = records.length > 0 ? `sha256:${leafHash(records.at(-1))}` : null;
    records.push(canonicalJson({ ...entry, index: records.length, prev_hash: link }));
  }
  const tree = new Frontier();
  for (const record of records) tree.add(leafHash(record));
  const note = signCheckpoint({ origin, size, root: tree.root }, signer);
  const seal = JSON.stringify({ checkpoint: note });
  return { records, note, seal, text: `${[...records, seal].join('\n')}\n` };
}

async function verify(ledger, files = {}) {
  const cwd = tempFolder({ ledger, keys: JSON.stringify({ keys }), ...files });
  const since = files.since ? ['--since', 'since'] : [];
  return norngate(['audit', 'verify', 'ledger', '--keys', 'keys', ...since], { cwd });
}

const says = (status, text) => ({ status, stdout: expect.stringContaining(text) });

test('any one tampering is found at the first place that it changed', () => {
  const histories = Array.from({ length: 20 }, (_, at) => history(at + 1));
  const fields = [...Object.keys(JSON.parse(histories[0].records[0])), 'checkpoint'];
  const edit = (line, field, value) => canonicalJson({ ...JSON.parse(line), [field]: value });
  const tamperings = {
    edit: (lines, { at, field, value }) => lines.with(at, edit(lines[at], field, value)),
    link: (lines, { at, to }) =>
      lines.with(at, edit(lines[at], 'prev_hash', `sha256:${leafHash(lines[to])}`)),
    index: (lines, { at, to }) => lines.with(at, edit(lines[at], 'index', to)),
    garble: (lines, { at, to }) => lines.with(at, lines[at].slice(0, to + 1)),
    remove: (lines, { at }) => lines.toSpliced(at, 1),
    swap: (lines, { at, to }) => lines.with(at, lines[to]).with(to, lines[at]),
    copy: (lines, { at, to }) => lines.toSpliced(to + 1, 0, lines[at]),
    forge: (lines, { at }) => lines.toSpliced(at, 0, edit(lines[at], 'reason', 'forged')),
    cut: (lines, { at }) => lines.slice(0, at),
  };
  const choices = fc.record({
    ledger: fc.nat(histories.length - 1),
    how: fc.constantFrom(...Object.keys(tamperings)),
    places: fc.tuple(fc.nat(), fc.nat(), fc.nat()),
    field: fc.constantFrom(...fields),
    value: fc.oneof(fc.constant(undefined), fc.nat(20), fc.jsonValue({ maxDepth: 1 })),
  });
  const property = fc.property(choices, ({ ledger, how, places, ...change }) => {
    const { records, seal } = histories[ledger];
    const [at, to, sealAt] = places.map((place) => place % records.length);
    const lines = tamperings[how](records, { at, to, ...change });
    const verifier = new ExportVerifier(keys);
    for (const line of lines.toSpliced(sealAt, 0, seal)) verifier.add(Buffer.from(line));
    const first = [...records, undefined].findIndex((line, index) => line !== lines[index]);
    expect(verifier.finish()).toMatchObject(
      first === -1 ? { verified: true } : { verified: false, firstBadIndex: first },
    );
  });
  fc.assert(property, { seed: 6962, numRuns: 3000 });
});

test('--since finds a restore, another history and another origin', async () => {
  const earlier = history(8);
  const backup = earlier.records.slice(0, 5);
  const cases = [
    [earlier, says(0, 'extend the earlier one')],
    [history(13, { from: earlier.records }), says(0, 'The 13 records')],
    [history(5, { from: backup }), says(1, 'First bad index: 5.\nThe ledger has lost records')],
    [history(8, { from: backup }), says(1, 'another history')],
    [history(13, { from: backup }), says(1, 'another history')],
    [history(8, { from: earlier.records, origin: 'theirs' }), says(1, 'origin ours, not theirs')],
  ];
  for (const [{ text }, expected] of cases)
    expect(await verify(text, { since: earlier.note })).toMatchObject(expected);
  const forged = history(8, { from: earlier.records, signer: newKey() });
  expect(await verify(earlier.text, { since: forged.note })).toMatchObject(says(1, 'none of the'));
  expect(await verify(forged.text)).toMatchObject(says(1, 'none of the keys has signed it'));
});

test('files verify as an editor saves them', async () => {
  const { text, note } = history(200);
  const saved = (clean) => `\ufeff${clean.trimEnd().replaceAll('\n', '\r\n\r\n')}`;
  const files = { keys: saved(JSON.stringify({ keys }, null, 2)), since: saved(note) };
  expect(await verify(saved(text), files)).toMatchObject({ ...says(0, 'The 200 '), stderr: '' });
  expect(await verify(Buffer.from(saved(text), 'utf16le'))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('UTF-16'),
  });
});

test('an endless line and bytes that are not UTF-8 are bad records', async () => {
  const { text, records } = history(3);
  const long = text.replace(records[1], ' '.repeat(3 * MAX_LINE_BYTES) + records[1]);
  expect(await verify(long)).toMatchObject(says(1, 'record 1 is longer than'));
  const bytes = Buffer.from(text).toString('latin1').replace('\xef\xbf\xbd', '\xff');
  expect(await verify(Buffer.from(bytes, 'latin1'))).toMatchObject(says(1, 'record 0 is not UTF'));
});

test('records that were written anew, or nested without end, are named', async () => {
  const { text, records } = history(3);
  const spaced = text.replaceAll('"index":', '"index": ');
  expect(await verify(spaced)).toMatchObject(says(1, 'not that of RFC 8785'));
  const deep = `{"index":1,"prev_hash":${'['.repeat(100_000)}${']'.repeat(100_000)}}`;
  expect(await verify(text.replace(records[1], deep))).toMatchObject(says(1, 'First bad index'));
});

test('a file of the wrong kind is a wrong call', async () => {
  const { text } = history(1);
  for (const files of [{ keys: '{}' }, { since: text }]) {
    const stderr = expect.stringContaining('is not the body of /v1/');
    expect(await verify(text, files)).toMatchObject({ status: 2, stderr });
  }
});

test("the manual's example is what its rules give", async () => {
  const manual = readFileSync('docs/ledger-format.md', 'utf8');
  const [, text, values] = /```jsonl\n([^`]*)```\n\n```text\n([^`]*)```/.exec(manual);
  const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
  const sha256 = (...parts) =>
    createHash('sha256')
      .update(join(...parts))
      .digest();
  const lines = text.trim().split('\n');
  const leaves = lines.slice(0, 3).map((line) => sha256([0], line));
  const node = sha256([1], leaves[0], leaves[1]);
  const root = sha256([1], node, leaves[2]);
  const { publicKey, secretKey } = nacl.sign.keyPair.fromSeed(new Uint8Array(32));
  const keyHash = sha256('example\n', [1], publicKey).subarray(0, 4);
  const x = join(publicKey).toString('base64url');
  expect(values.match(/\S+$/gm)).toEqual([
    ...[...leaves, node, root].map((hash) => hash.toString('hex')),
    x,
    `example+${keyHash.toString('hex')}+${join([1], publicKey).toString('base64')}`,
  ]);
  const head = `example\n3\n${root.toString('base64')}\n`;
  const signature = nacl.sign.detached(Uint8Array.from(join(head)), secretKey);
  const checkpoint = `${head}\n— example ${join(keyHash, signature).toString('base64')}\n`;
  expect(JSON.parse(lines[3])).toEqual({ checkpoint });
  const files = { keys: JSON.stringify({ keys: [jwk(x)] }) };
  expect(await verify(text, files)).toMatchObject(says(0, 'The 3 records of example'));
});
