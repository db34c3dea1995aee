import { createPrivateKey, generateKeyPairSync, type JsonWebKey } from 'node:crypto';
import type { SigningKey } from '../core/ledger/receipt.ts';
import { sha256Hex } from '../core/runtime/digest.ts';
import { UsageError } from '../core/runtime/usage-error.ts';
import type { Database, Sql } from '../core/store/database.ts';
import type { Keyring } from '../core/store/keyring.ts';

/**
 * The newest ledger key, made if there is none. Private keys lie in Postgres, where every replica
 * finds them, sealed with a keyring that only Asgard has.
 */
export async function loadSigningKey(db: Sql, signingKeyring: Keyring): Promise<SigningKey> {
  await db
    .insertInto('signing_keys')
    .values({ position: 1, ...newKey(signingKeyring) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const { key_id: keyId, sealed_private_key: sealed } = await db
    .selectFrom('signing_keys')
    .selectAll()
    .orderBy('position', 'desc')
    .executeTakeFirstOrThrow();
  try {
    return { keyId, privateKey: createPrivateKey(signingKeyring.open(sealed, keyId)) };
  } catch {
    throw new UsageError(
      `The signing keyring does not open the ledger key ${keyId}. Use the keyring, or the state folder, that this database was first run with.`,
    );
  }
}

function newKey(signingKeyring: Keyring): {
  key_id: string;
  public_key: string;
  sealed_private_key: Buffer;
} {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const x = publicKey.export({ format: 'jwk' }).x as string;
  const keyId = `urd-${new Date().toISOString().slice(0, 7)}-${sha256Hex(x).slice(0, 8)}`;
  const pem = Buffer.from(privateKey.export({ format: 'pem', type: 'pkcs8' }));
  return { key_id: keyId, public_key: x, sealed_private_key: signingKeyring.seal(pem, keyId) };
}

export async function publicKeys(database: Database): Promise<JsonWebKey[]> {
  const rows = await database.run((db) =>
    db
      .selectFrom('signing_keys')
      .select(['key_id', 'public_key'])
      .orderBy('position', 'desc')
      .execute(),
  );
  return rows.map(({ key_id: keyId, public_key: x }) => ({
    kty: 'OKP',
    crv: 'Ed25519',
    alg: 'EdDSA',
    use: 'sig',
    kid: keyId,
    keyId,
    x,
  }));
}
