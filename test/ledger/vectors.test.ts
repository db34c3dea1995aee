// Figures that the RFCs print. The larger published sets are in test/outside/.
import { createPrivateKey } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { canonicalJson } from '../../services/core/json/canonical-json.ts';
import { openCheckpoint, signCheckpoint } from '../../services/core/ledger/checkpoint.ts';
import { signBytes, verifyBytes } from '../../services/core/ledger/keys.ts';
import { consistencyPath, inclusionPath } from '../../services/core/ledger/proof-paths.ts';
import { signReceipt, verifyReceipt } from '../../services/core/ledger/receipt.ts';
import { newEntry, newTrail } from '../../services/core/ledger/record.ts';
import { verifiesWithTweetnacl } from '../support/receipts.ts';

const hex = (text) => Buffer.from(text, 'hex');

describe('RFC 8785', () => {
  test.each([
    ['8000000000000000', '0'],
    ['0000000000000001', '5e-324'],
    ['ffefffffffffffff', '-1.7976931348623157e+308'],
    ['4340000000000000', '9007199254740992'],
    ['4430000000000000', '295147905179352830000'],
    ['44b52d02c7e14af5', '9.999999999999997e+22'],
    ['44b52d02c7e14af6', '1e+23'],
    ['444b1ae4d6e2ef4f', '999999999999999900000'],
    ['444b1ae4d6e2ef50', '1e+21'],
    ['3eb0c6f7a0b5ed8c', '9.999999999999997e-7'],
    ['3eb0c6f7a0b5ed8d', '0.000001'],
    ['41b3de4355555554', '333333333.33333325'],
    ['becbf647612f3696', '-0.0000033333333333333333'],
    ['43143ff3c1cb0959', '1424953923781206.2'],
  ])('appendix B: the double %s is written %s', (bits, text) => {
    expect(canonicalJson(hex(bits).readDoubleBE())).toBe(text);
  });

  test.each([NaN, Infinity, -Infinity])('section 3.2.2.3: %d is an error', (number) => {
    expect(() => canonicalJson({ number })).toThrow(RangeError);
  });

  test('section 3.2.3: keys are in the order of their UTF-16 units', () => {
    const keys = ['\r', '1', '\u0080', '\u00f6', '\u20ac', '\u{1f600}', '\ufb33'];
    expect(canonicalJson(Object.fromEntries(keys.toReversed().map((key) => [key, 0])))).toBe(
      `{${keys.map((key) => `${JSON.stringify(key)}:0`).join(',')}}`,
    );
  });
});

describe('RFC 6962, section 2.1.3', () => {
  const NODES = {
    '0,1': 'a',
    '1,2': 'b',
    '2,3': 'c',
    '3,4': 'd',
    '4,5': 'e',
    '5,6': 'f',
    '0,2': 'g',
    '2,4': 'h',
    '4,6': 'i',
    '6,7': 'j',
    '0,4': 'k',
    '4,7': 'l',
  };
  const named = (path) => path.map((range) => NODES[range.join()] ?? '?').join('');

  test.each([
    [0, 'bhl'],
    [3, 'cgl'],
    [4, 'fjk'],
    [6, 'ik'],
  ])('leaf %i of 7 has the path %s', (index, nodes) => {
    expect(named(inclusionPath(index, 7))).toBe(nodes);
  });

  test.each([
    [3, 'cdgl'],
    [4, 'l'],
    [6, 'ijk'],
  ])('from %i leaves to 7 the proof is %s', (from, nodes) => {
    expect(named(consistencyPath(from, 7))).toBe(nodes);
  });
});

describe('RFC 8032', () => {
  const GROUP_ORDER = 2n ** 252n + 27742317777372353535851937790883648493n;
  const VECTORS = [
    {
      secret: '9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60',
      point: 'd75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a',
      message: '',
      r: 'e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e06522490155',
      s: '5fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b',
    },
    {
      secret: '4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb',
      point: '3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c',
      message: '72',
      r: '92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da',
      s: '085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00',
    },
    {
      secret: 'c5aa8df43f9f837bedb7442f31dcb7b166d38535076f094b85ce3a2e0b4458f7',
      point: 'fc51cd8e6218a1a38da47ed00230f0580816ed13ba3303ac5deb911548908025',
      message: 'af82',
      r: '6291d657deec24024827e69c3abe01a30ce548a284743a445e3680d7db5ac3ac',
      s: '18ff9b538d16f290ae67f760984dc6594a7c15e9716ed28dc027beceea1ec40a',
    },
  ];

  /** It serves as both the signing key and the public one. */
  function keyOf({ secret, point }) {
    const [d, x] = [secret, point].map((each) => hex(each).toString('base64url'));
    const jwk = { kty: 'OKP', crv: 'Ed25519', x };
    return {
      ...jwk,
      keyId: 'test',
      privateKey: createPrivateKey({ key: { ...jwk, d }, format: 'jwk' }),
    };
  }

  /** S + L, in the last 32 bytes, satisfies the same equation. Only a check of S's range refuses it. */
  function plusOrder(signature) {
    const s = BigInt(`0x${Buffer.from(signature.subarray(-32)).reverse().toString('hex')}`);
    return Buffer.concat([
      signature.subarray(0, -32),
      hex((s + GROUP_ORDER).toString(16).padStart(64, '0')).reverse(),
    ]);
  }

  test.each(VECTORS)('section 7.1: the message "$message"', (vector) => {
    const [key, message, signature] = [
      keyOf(vector),
      hex(vector.message),
      hex(vector.r + vector.s),
    ];
    expect(signBytes(message, key)).toEqual(signature);
    expect(verifyBytes(message, signature, key)).toBe(true);
    expect(verifyBytes(hex(`${vector.message}00`), signature, key)).toBe(false);
    expect(verifyBytes(message, plusOrder(signature), key)).toBe(false);
  });

  const [key, otherKey] = VECTORS.map(keyOf);

  test('a receipt verifies, but not with S + L or another key', () => {
    const outcome = {
      ...newEntry(newTrail('none'), { kind: 'outcome', gate: null, decision: null, reason: null }),
      index: 0,
      prev_hash: null,
      outcomeId: 'out_1',
      status: 'committed',
      billable: true,
      requestDigest: `sha256:${'0'.repeat(64)}`,
      responseDigest: null,
      approvedBy: [],
    };
    const receipt = signReceipt(outcome, key);
    const sig = `ed25519:${plusOrder(hex(receipt.sig.slice('ed25519:'.length))).toString('hex')}`;
    expect(verifiesWithTweetnacl(receipt, { keys: [key] })).toBe(true);
    expect(verifyReceipt(receipt, [key])).toBe(true);
    expect(verifyReceipt({ ...receipt, sig }, [key])).toBe(false);
    expect(verifyReceipt(receipt, [otherKey])).toBe(false);
  });

  test('a checkpoint opens, but not with S + L or another key', () => {
    const head = { origin: 'ledger.example', size: 7, root: 'ab'.repeat(32) };
    const note = signCheckpoint(head, key);
    const malleated = note.replace(/\S+(?=\n$)/, (text) =>
      plusOrder(Buffer.from(text, 'base64')).toString('base64'),
    );
    expect(openCheckpoint(note, [otherKey, key])).toEqual(head);
    expect(() => openCheckpoint(malleated, [key])).toThrow('none of the keys');
    expect(() => openCheckpoint(note, [otherKey])).toThrow('none of the keys');
  });
});
