// A C2SP checkpoint: the tree's head as a signed note, with an Ed25519 key that is named as the log is.
import { hash } from 'node:crypto';
import { signBytes, verifyBytes, type PublicKey, type SigningKey } from './keys.ts';
import { readNote } from './note.ts';

const ED25519 = Buffer.of(1);

export interface Checkpoint {
  /** The ledger's name. */
  readonly origin: string;
  readonly size: number;
  /** In hex. */
  readonly root: string;
}

export function toBase64(hex: string): string {
  return Buffer.from(hex, 'hex').toString('base64');
}

/** `x` is the public key, as a JWK has it. */
export function verifierOf(origin: string, x: string): string {
  return `${origin}+${keyHash(origin, x).toString('hex')}+${noteKey(x).toString('base64')}`;
}

export function signCheckpoint({ origin, size, root }: Checkpoint, key: SigningKey): string {
  const text = `${origin}\n${size}\n${toBase64(root)}\n`;
  const signature = Buffer.concat([keyHash(origin, key.x), signBytes(Buffer.from(text), key)]);
  return `${text}\n— ${origin} ${signature.toString('base64')}\n`;
}

/** Throws unless the note is a checkpoint that one of the keys has signed. */
export function openCheckpoint(note: string, keys: readonly PublicKey[]): Checkpoint {
  const { text, origin, size, root, ...rest } = readNote(note);
  const signatures = rest.signatures.map((each) => Buffer.from(each, 'base64'));
  const isSignedBy = (key: PublicKey): boolean =>
    signatures.some(
      (signature) =>
        signature.subarray(0, 4).equals(keyHash(origin, key.x)) &&
        verifyBytes(Buffer.from(text), signature.subarray(4), key),
    );
  if (!keys.some(isSignedBy)) throw new Error('none of the keys has signed it');
  return { origin, size, root: Buffer.from(root, 'base64').toString('hex') };
}

function noteKey(x: string): Buffer {
  return Buffer.concat([ED25519, Buffer.from(x, 'base64url')]);
}

function keyHash(origin: string, x: string): Buffer {
  return hash('sha256', Buffer.concat([Buffer.from(`${origin}\n`), noteKey(x)]), 'buffer').subarray(
    0,
    4,
  );
}
