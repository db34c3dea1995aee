import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import { verifierOf } from '../core/ledger/checkpoint.ts';
import type { PublicKey, SigningKey } from '../core/ledger/keys.ts';
import { sha256Hex } from '../core/runtime/digest.ts';
import { UsageError } from '../core/runtime/usage-error.ts';
import type { Sql } from '../core/store/database.ts';
import type { Keyring } from '../core/store/keyring.ts';

// Private keys lie in Postgres, where every replica finds them, sealed with a keyring that only Asgard has.

/** Makes the first key if there is none, and fails unless the keyring opens the newest. */
export async function requireSigningKey(db: Sql, signingKeyring: Keyring): Promise<void> {
  const { keyId, x, sealed } = newKey(signingKeyring);
  await db
    .insertInto('signing_keys')
    .values({ position: 1, key_id: keyId, public_key: x, sealed_private_key: sealed })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  openKey(signingKeyring, await newestKey(db));
}

interface StoredKey {
  readonly keyId: string;
  readonly x: string;
  readonly sealed: Buffer;
}

export function newestKey(db: Sql): Promise<StoredKey> {
  return db
    .selectFrom('signing_keys')
    .select(['key_id as keyId', 'public_key as x', 'sealed_private_key as sealed'])
    .orderBy('position', 'desc')
    .limit(1)
    .executeTakeFirstOrThrow();
}

export function openKey(signingKeyring: Keyring, { keyId, x, sealed }: StoredKey): SigningKey {
  try {
    return { keyId, x, privateKey: createPrivateKey(signingKeyring.open(sealed, `${keyId}/${x}`)) };
  } catch {
    throw new UsageError(
      `The signing keyring does not open the ledger key ${keyId}. Use the keyring, or the state folder, that this database was first run with.`,
    );
  }
}

export function newKey(signingKeyring: Keyring): StoredKey {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const x = publicKey.export({ format: 'jwk' }).x as string;
  const keyId = `urd-${new Date().toISOString().slice(0, 7)}-${sha256Hex(x).slice(0, 8)}`;
  const pem = Buffer.from(privateKey.export({ format: 'pem', type: 'pkcs8' }));
  return { keyId, x, sealed: signingKeyring.seal(pem, `${keyId}/${x}`) };
}

/** The newest first. A key that someone without the signing keyring has put there is left out. */
export async function publicKeys(db: Sql, signingKeyring: Keyring): Promise<PublicKey[]> {
  const rows = await db
    .selectFrom(['signing_keys', 'ledger_head'])
    .select([
      'key_id as keyId',
      'public_key as x',
      'sealed_private_key as sealed',
      'created_at',
      'origin',
    ])
    .orderBy('position', 'desc')
    .execute();
  const isOurs = (key: StoredKey): boolean => {
    try {
      return Boolean(openKey(signingKeyring, key));
    } catch {
      return false;
    }
  };
  return rows.filter(isOurs).map(({ keyId, x, origin, created_at: createdAt }) => ({
    kty: 'OKP',
    crv: 'Ed25519',
    alg: 'EdDSA',
    use: 'sig',
    kid: keyId,
    keyId,
    x,
    verifier: verifierOf(origin, x),
    createdAt: createdAt.toISOString(),
  }));
}
