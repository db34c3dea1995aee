import { createPublicKey, sign, verify, type JsonWebKey, type KeyObject } from 'node:crypto';
import { canonicalJson } from '../json/canonical-json.ts';
import { recordHash, type LedgerRecord } from './record.ts';

const SIGNATURE_PREFIX = 'ed25519:';

const FROM_RECORD = [
  'v',
  'outcomeId',
  'requestId',
  'resource',
  'billable',
  'prev_hash',
  'timestamp',
  'index',
  'status',
  'tenant',
  'principal',
  'realm',
  'action',
  'requestDigest',
  'responseDigest',
  'approvedBy',
] as const;

export type Receipt = Pick<LedgerRecord, (typeof FROM_RECORD)[number]> & {
  readonly hash: string;
  readonly keyId: string;
  readonly sig: string;
};

export interface SigningKey {
  readonly keyId: string;
  readonly privateKey: KeyObject;
}

export function signReceipt(outcome: LedgerRecord, { keyId, privateKey }: SigningKey): Receipt {
  const fields = Object.fromEntries(FROM_RECORD.map((field) => [field, outcome[field]]));
  const unsigned = { ...fields, hash: recordHash(canonicalJson(outcome)), keyId };
  const signature = sign(null, Buffer.from(canonicalJson(unsigned)), privateKey);
  return { ...unsigned, sig: SIGNATURE_PREFIX + signature.toString('hex') } as Receipt;
}

export function verifyReceipt({ sig, ...unsigned }: Receipt, keys: readonly JsonWebKey[]): boolean {
  const key = keys.find(({ keyId }) => keyId === unsigned.keyId);
  if (!key || !sig.startsWith(SIGNATURE_PREFIX)) return false;
  const signature = Buffer.from(sig.slice(SIGNATURE_PREFIX.length), 'hex');
  return verify(
    null,
    Buffer.from(canonicalJson(unsigned)),
    createPublicKey({ key, format: 'jwk' }),
    signature,
  );
}
