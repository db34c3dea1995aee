// The page's own logic, without a browser.
import { generateKeyPairSync } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import nacl from 'tweetnacl';
import { checksOf, readReceipt } from '../../services/asgard/console/page/ledger/verify-receipt.ts';
import { InputQueue } from '../../services/asgard/console/page/runtime/input-queue.ts';
import { canonicalJson } from '../../services/core/json/canonical-json.ts';
import { signCheckpoint, toBase64 } from '../../services/core/ledger/checkpoint.ts';
import { signBytes } from '../../services/core/ledger/keys.ts';
import { Frontier, leafHash } from '../../services/core/ledger/merkle.ts';
import { inclusionPath } from '../../services/core/ledger/proof-paths.ts';
import { latch, until } from '../support/wait.ts';

function newKey() {
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  return { keyId: 'one', privateKey, x: publicKey.export({ format: 'jwk' }).x };
}

const key = newKey();
const leaves = Array.from({ length: 11 }, (_, at) => leafHash(`record ${at}`));
function hashOf([start, end]) {
  const tree = new Frontier();
  for (const leaf of leaves.slice(start, end)) tree.add(leaf);
  return tree.root;
}
const head = { origin: 'log', size: leaves.length, root: hashOf([0, leaves.length]) };

function evidenceOf(index) {
  const signed = { outcomeId: 'out_1', index, hash: `sha256:${leaves[index]}`, keyId: 'one' };
  const message = Buffer.from(canonicalJson(signed));
  const signature = signBytes(message, key);
  const hashes = inclusionPath(index, head.size).map(hashOf).map(toBase64);
  const proof = { index, hashes, checkpoint: signCheckpoint(head, key) };
  return {
    message,
    signature,
    proof,
    receipt: { ...signed, sig: `ed25519:${signature.toString('hex')}` },
  };
}

const verdicts = async (receipt, proof) =>
  (await checksOf(readReceipt(JSON.stringify(receipt)), [key], proof)).map(({ holds }) => holds);

describe("the page's verifier", () => {
  const { receipt, proof, message, signature } = evidenceOf(5);

  test.each([0, 5, 10])('accepts record %i', async (index) => {
    const whole = evidenceOf(index);
    expect(await verdicts(whole.receipt, whole.proof)).toEqual([true, true, true]);
  });

  test.each([
    ['an added field', { billable: false }, {}, [false, true, true]],
    ['an unknown key', { keyId: 'two' }, {}, [false, true, true]],
    [
      "a stranger's checkpoint",
      {},
      { checkpoint: signCheckpoint(head, newKey()) },
      [true, false, true],
    ],
    ["another record's proof", {}, { hashes: evidenceOf(4).proof.hashes }, [true, true, false]],
    ['a longer proof', {}, { hashes: [...proof.hashes, proof.hashes[0]] }, [true, true, false]],
  ])('refuses %s', async (_what, ofReceipt, ofProof, expected) => {
    expect(await verdicts({ ...receipt, ...ofReceipt }, { ...proof, ...ofProof })).toEqual(
      expected,
    );
  });

  test('refuses S + L, which tweetnacl alone accepts', async () => {
    const order = 2n ** 252n + 27742317777372353535851937790883648493n;
    const s = BigInt(`0x${Buffer.from(signature.subarray(32).toReversed()).toString('hex')}`);
    const larger = Buffer.from((s + order).toString(16).padStart(64, '0'), 'hex').toReversed();
    const second = Buffer.concat([signature.subarray(0, 32), larger]);
    const bytes = [message, second, Buffer.from(key.x, 'base64url')];
    expect(nacl.sign.detached.verify(...bytes.map((each) => Uint8Array.from(each)))).toBe(true);
    const sig = `ed25519:${second.toString('hex')}`;
    expect(await verdicts({ ...receipt, sig }, proof)).toEqual([false, true, true]);
  });

  test('refuses a member that is there twice', () => {
    const text = JSON.stringify(receipt).replace('{', '{"index": 9,');
    expect(() => readReceipt(text)).toThrow('the same key twice');
  });
});

test("a terminal's input goes in order, and not after a frame that failed", async () => {
  const [frames, first] = [[], latch()];
  let isBroken = false;
  const send = (frame) =>
    frames.push(frame) === 1 ? first.opened : Promise.reject(new Error('lost'));
  const queue = new InputQueue(send, () => (isBroken = true));
  for (const text of ['l', 's', '\r']) queue.type(text);
  first.open();
  await until(() => isBroken);
  queue.type('more');
  expect(frames.map(({ sequence, data }) => [sequence, atob(data)])).toEqual([
    [1, 'l'],
    [2, 's\r'],
  ]);
});
