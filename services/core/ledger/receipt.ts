import { canonicalJson } from '../json/canonical-json.ts';
import { signBytes, verifyBytes, type PublicKey, type SigningKey } from './keys.ts';
import { leafHash } from './merkle.ts';
import { receiptFields, type Receipt } from './record-schema.ts';
import type { LedgerRecord } from './record.ts';

const SIGNATURE = /^ed25519:([0-9a-f]{128})$/;

export function signReceipt(outcome: LedgerRecord, key: SigningKey): Receipt {
  const unsigned = {
    ...receiptFields.parse(outcome),
    hash: `sha256:${leafHash(canonicalJson(outcome))}`,
    keyId: key.keyId,
  };
  const signature = signBytes(Buffer.from(canonicalJson(unsigned)), key);
  return { ...unsigned, sig: `ed25519:${signature.toString('hex')}` };
}

export function verifyReceipt({ sig, ...unsigned }: Receipt, keys: readonly PublicKey[]): boolean {
  const key = keys.find(({ keyId }) => keyId === unsigned.keyId);
  const [, signature] = SIGNATURE.exec(sig) ?? [];
  if (!key || !signature) return false;
  return verifyBytes(Buffer.from(canonicalJson(unsigned)), Buffer.from(signature, 'hex'), key);
}
