import { createPublicKey, sign, verify, type KeyObject } from 'node:crypto';
import { z } from 'zod';

export interface SigningKey {
  readonly keyId: string;
  readonly privateKey: KeyObject;
  /** The public key, as a JWK has it. */
  readonly x: string;
}

const publicKey = z.object({
  kty: z.literal('OKP'),
  crv: z.literal('Ed25519'),
  alg: z.literal('EdDSA'),
  use: z.literal('sig'),
  kid: z.string(),
  keyId: z.string(),
  x: z.base64url().length(43),
  verifier: z.string().describe('The key as a verifier of signed notes'),
  createdAt: z.iso.datetime(),
});

/** The body of /v1/keys. The first key signs. */
export const keySet = z.object({ keys: z.array(publicKey) }).meta({ id: 'KeySet' });

export type PublicKey = z.output<typeof publicKey>;

export function signBytes(message: Buffer, { privateKey }: SigningKey): Buffer {
  return sign(null, message, privateKey);
}

export function verifyBytes(
  message: Buffer,
  signature: Buffer,
  { kty, crv, x }: PublicKey,
): boolean {
  return verify(null, message, createPublicKey({ key: { kty, crv, x }, format: 'jwk' }), signature);
}
