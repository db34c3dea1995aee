// The ledger's commands, on one stack.
import { createHash } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import canonicalize from 'canonicalize';
import { allow, configuration, keyOf } from '../support/config.ts';
import { NORNGATE, norngate, start, tempFolder } from '../support/processes.ts';
import { leafHash } from '../support/receipts.ts';
import { configFile, startStack } from '../support/stack.ts';
import { times } from '../support/wait.ts';

let stack, write, keys, exported, records, seal;
beforeAll(async () => {
  stack = await startStack({
    resources: [{ type: 'note', path: '/notes/{id}' }],
    rules: [allow('note')],
  });
  // More than one page of an export, and more than a pipe holds.
  await times(10, async () => {
    for (let count = 0; count < 105; count++) await stack.read('/records/many');
  });
  write = await stack.write('/records/%E2%80%AE1', { note: '\u009b2J' });
  [keys, exported] = await Promise.all([cli('keys --output json'), cli('audit export')]);
  keys = keys.stdout;
  records = exported.stdout.trimEnd().split('\n');
  seal = records.pop();
});

const cli = (line, files) =>
  norngate([...line.split(' '), '--state-dir', stack.state], { cwd: tempFolder(files) });
const json = async (line) => JSON.parse((await cli(`${line} --output json`)).stdout);
const says = (status, text) => ({ status, stdout: expect.stringContaining(text) });
const complains = (status, text) => ({ status, stdout: '', stderr: expect.stringContaining(text) });
const edit = (line, change) => canonicalize({ ...JSON.parse(line), ...change });
const shell = (script, files) =>
  start('bash', ['-o', 'pipefail', '-c', script, process.execPath, NORNGATE, stack.state], {
    cwd: tempFolder(files),
  }).ended;

/** No stack can be found from here. */
function offline(line, files) {
  const cwd = tempFolder({ keys, ...files });
  const env = { XDG_STATE_HOME: cwd, NORNGATE_URL: undefined };
  return norngate([...line.split(' '), '--keys', 'keys'], { cwd, env });
}

const verify = (lines) => offline('audit verify ledger', { ledger: lines.join('\n') });

test('an export is the exact records and their checkpoint, which may stand anywhere', async () => {
  expect(exported).toMatchObject({ status: 0, stderr: '' });
  expect(records.length).toBeGreaterThan(1050);
  expect(records).toEqual(records.map((line) => edit(line, {})));
  expect(JSON.parse(keys)).toEqual((await stack.asgard('/v1/keys')).json);
  expect(await verify([seal, ...records])).toMatchObject(says(0, `The ${records.length} records`));
});

test('each tampering is named by its first bad index', async () => {
  const size = records.length;
  const changes = [{ tenant: 'forged' }, { prev_hash: `sha256:${'0'.repeat(64)}` }, { index: 7 }];
  const rechained = records.with(9, edit(records[9], changes[0]));
  const linkTo = (line) => ({ prev_hash: leafHash(JSON.parse(line)) });
  for (let at = 10; at < size; at++) rechained[at] = edit(rechained[at], linkTo(rechained[at - 1]));
  const cases = [
    ...[0, 500, size - 2, size - 1].flatMap((at) =>
      changes.map((change) => [at, records.with(at, edit(records[at], change))]),
    ),
    [20, records.toSpliced(20, 1)],
    [30, records.with(30, records[31]).with(31, records[30])],
    [41, records.toSpliced(40, 0, records[40])],
    [50, records.toSpliced(50, 0, edit(records[50], changes[0]))],
    [size - 3, records.slice(0, -3)],
    [size, [...records, edit(records[0], { index: size, ...linkTo(records.at(-1)) })]],
    [size - 1, rechained],
  ];
  expect(await Promise.all(cases.map(([, lines]) => verify([...lines, seal])))).toMatchObject(
    cases.map(([index]) => says(1, `First bad index: ${index}.`)),
  );
  expect(await verify(records)).toMatchObject(says(1, 'no checkpoint line'));
  expect(await verify([seal, ...records, seal])).toMatchObject(says(1, 'more than one'));
});

test("a tenant's reader gets no export, and a closed pipe is no fault", async () => {
  const refused = await cli(`audit export --token ${keyOf('sigrun')}`);
  expect(refused).toMatchObject(complains(1, 'norngate:ledger-reader'));
  const cut = await shell('"$0" "$1" audit export --state-dir "$2" | head -1');
  expect(cut).toMatchObject({ status: 0, stdout: `${records[0]}\n`, stderr: '' });
});

test('a receipt verifies offline with its proof, and no changed one does', async () => {
  const [receipt, proof] = await Promise.all(
    ['receipt', 'receipt proof'].map((command) => json(`${command} ${write.outcomeId}`)),
  );
  const check = (text, change) =>
    offline('receipt verify receipt --proof proof', {
      receipt: text,
      proof: JSON.stringify({ ...proof, ...change }),
    });
  const text = JSON.stringify(receipt);
  const results = await Promise.all([
    check(`\ufeff${text}\r\n`),
    check(edit(text, { billable: false })),
    check(edit(text, { added: 1 })),
    check(text.replace('{', '{"billable":false,')),
    check(text, { hashes: proof.hashes.toReversed() }),
    check(text, { index: 0 }),
    check(text, { checkpoint: proof.checkpoint.replace(/\n\d+\n/, '\n99999\n') }),
  ]);
  expect(results).toMatchObject([
    says(0, `It is record ${receipt.index} of`),
    says(1, 'signature does not match'),
    says(1, 'signature does not match'),
    says(1, 'same key twice'),
    says(1, 'proof does not show'),
    says(1, 'proof does not show'),
    says(1, 'none of the keys'),
  ]);
});

test("the digests are those of the manual's rules", async () => {
  const { digests, request, response } = await json(`audit payload ${write.requestId}`);
  const sha256 = (text) => createHash('sha256').update(text).digest('hex');
  const head = ['acme', 'POST', 'midgard', request.target, [['content-type', 'application/json']]];
  expect(await json(`audit show ${write.requestId}`)).toMatchObject({
    requestDigest: `sha256:${sha256(digests.salt + sha256(JSON.stringify(head) + request.body))}`,
    responseDigest: `sha256:${sha256(digests.salt + response.body)}`,
  });
});

test("tables show what was asked for, and a caller's text stays text", async () => {
  const { requestId, outcomeId } = write;
  const cases = [
    [`audit --request-id ${requestId} --kind outcome`, says(0, 'record:\\u{202e}1')],
    ['audit --principal nobody', says(0, 'no such records')],
    [`audit payload ${requestId}`, says(0, '  | {"note":"\\x9b2J"}')],
    [`receipt show ${outcomeId}`, says(0, 'record:\\u{202e}1')],
    ['outcomes --status committed', says(0, outcomeId)],
    ['outcomes --status failed', says(0, 'no such outcomes')],
    ['usage', { status: 0, stdout: expect.stringMatching(/acme +1 +0 +0/) }],
    ['audit --gate nowhere', complains(2, 'gate')],
    ['audit show ../keys', complains(2, 'rec_')],
    [`audit show rec_${'0'.repeat(32)}`, complains(1, '404')],
    ['sandbox reopen midgard record', complains(1, 'with a sandbox')],
    ['ledger acknowledge --yes', says(0, 'no loss')],
    ...['trust rotate', 'subject erase record:1', 'ledger acknowledge'].map((line) => [
      line,
      complains(2, 'Add --yes'),
    ]),
  ];
  const results = await Promise.all(cases.map(([line]) => cli(line)));
  expect(results).toMatchObject(cases.map(([, expected]) => expected));
});

test('replay and plan judge recorded requests, and say which were erased', async () => {
  const [kept, erased] = [await stack.read('/notes/kept'), await stack.read('/notes/erased')];
  expect(await cli('subject erase note:erased --yes')).toMatchObject(says(0, 'Erased 1 payload '));
  expect(await cli(`audit replay ${kept.requestId}`)).toMatchObject(says(0, 'matches'));
  expect(await cli(`audit replay ${erased.requestId}`)).toMatchObject(says(1, 'was erased'));
  const stricter = configuration(stack.upstream.url, {
    resources: [{ type: 'note', path: '/notes/{id}' }],
    rules: [{ name: 'no-notes', effect: 'deny', resources: ['note'] }],
  });
  const { stdout } = await cli(`config plan ${configFile(stricter)} --limit 10`);
  expect(stdout).toContain('1 of 10 recorded requests would flip.\n\nBy rule no-notes: 1\n');
  expect(stdout).toContain(`${kept.requestId}\n\n1 could not be judged:\n  1 as the payload was`);
});

test('the ledger verifies across a rotation, but not with the old keys alone', async () => {
  const since = (await cli('audit checkpoint')).stdout;
  expect(await cli('trust rotate --yes')).toMatchObject(says(0, 'is retired'));
  expect(await cli('audit verify --since since', { since })).toMatchObject({
    ...says(0, 'extend the earlier one'),
    stderr: expect.stringContaining('keys were fetched'),
  });
  const piped = '"$0" "$1" audit export --state-dir "$2" | "$0" "$1" audit verify - --keys keys';
  expect(await shell(piped, { keys })).toMatchObject(says(1, 'none of the keys'));
  const renewed = { keys: (await stack.asgard('/v1/keys')).text };
  expect(await shell(piped, renewed)).toMatchObject(says(0, 'match the signed'));
  const old = await offline('audit verify ledger', { ...renewed, ledger: exported.stdout });
  expect(old).toMatchObject(says(0, 'match the signed'));
});
