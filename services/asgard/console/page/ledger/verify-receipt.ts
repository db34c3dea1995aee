// A second verifier. Its signatures and hashes share no code with those that Asgard signs with.
import nacl from 'tweetnacl';
import { canonicalJson } from '../../../../core/json/canonical-json.ts';
import { isJsonObject } from '../../../../core/json/json.ts';
import { readStrictJson } from '../../../../core/json/strict-json.ts';
import type { PublicKey } from '../../../../core/ledger/keys.ts';
import { readNote } from '../../../../core/ledger/note.ts';
import { inclusionPath } from '../../../../core/ledger/proof-paths.ts';
import type { Receipt } from '../../../../core/ledger/record-schema.ts';
import type { Proof } from '../../../../core/ledger/verify-receipt.ts';

/** L, the order of Ed25519's group. */
const ORDER = 2n ** 252n + 27742317777372353535851937790883648493n;
const KEY_HASH_BYTES = 4;

export interface Check {
  readonly claim: string;
  readonly holds: boolean;
}

const utf8 = (text: string): Uint8Array => new TextEncoder().encode(text);
const fromHex = (hex: string): Uint8Array =>
  Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
const fromBase64 = (text: string): Uint8Array =>
  Uint8Array.from(atob(text.replaceAll('-', '+').replaceAll('_', '/')), (char) =>
    char.charCodeAt(0),
  );

/** Throws if the text is no receipt. */
export function readReceipt(text: string): Receipt {
  let fault = 'it lacks its outcomeId, hash or sig';
  try {
    // Strictly, as another reader might take the unsigned one of two members with one name.
    const { value } = readStrictJson(utf8(text));
    const has = (name: string, form: RegExp): boolean =>
      isJsonObject(value) && typeof value[name] === 'string' && form.test(value[name]);
    if (
      has('outcomeId', /^\w+$/) &&
      has('hash', /^sha256:[0-9a-f]{64}$/) &&
      has('sig', /^ed25519:[0-9a-f]{128}$/)
    )
      return value as unknown as Receipt;
  } catch (error) {
    fault = (error as Error).message;
  }
  throw new Error(`This is no receipt: ${fault}. Paste it whole, as Asgard gave it.`);
}

export async function checksOf(
  receipt: Receipt,
  keys: readonly PublicKey[],
  proof: Proof,
): Promise<Check[]> {
  const { sig, ...signed } = receipt;
  const key = keys.find(({ keyId }) => keyId === receipt.keyId);
  const { text, size, root, signatures } = readNote(proof.checkpoint);
  const hasSignedNote = (each: PublicKey): boolean =>
    signatures.some((line) => isSigned(text, fromBase64(line).subarray(KEY_HASH_BYTES), each));
  return [
    {
      claim: "One of the ledger's keys signed exactly these fields",
      holds:
        key !== undefined &&
        isSigned(canonicalJson(signed), fromHex(sig.slice('ed25519:'.length)), key),
    },
    {
      claim: `One of them signed the checkpoint of ${size.toLocaleString()} records`,
      holds: keys.some(hasSignedNote),
    },
    {
      claim: 'The proof leads from its record to that checkpoint',
      holds: await isIncluded(receipt, proof, size, root),
    },
  ];
}

function isSigned(text: string, signature: Uint8Array, { x }: PublicKey): boolean {
  // tweetnacl also takes S + L for S, with which anyone could make a second signature from the first.
  const s = signature.subarray(32).reduceRight((sum, byte) => sum * 256n + BigInt(byte), 0n);
  return (
    signature.length === 64 &&
    s < ORDER &&
    nacl.sign.detached.verify(utf8(text), signature, fromBase64(x))
  );
}

async function isIncluded(
  { index, hash }: Receipt,
  proof: Proof,
  size: number,
  root: string,
): Promise<boolean> {
  if (proof.index !== index || index >= size) return false;
  const path = inclusionPath(index, size);
  if (path.length !== proof.hashes.length) return false;
  let reached = fromHex(hash.slice('sha256:'.length));
  for (const [at, [start]] of path.entries()) {
    const sibling = fromBase64(proof.hashes[at] ?? '');
    const [left, right] = start < index ? [sibling, reached] : [reached, sibling];
    reached = new Uint8Array(
      await crypto.subtle.digest('SHA-256', Uint8Array.of(1, ...left, ...right)),
    );
  }
  return nacl.verify(reached, fromBase64(root));
}
