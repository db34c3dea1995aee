import { decodeJwt, errors, jwtVerify } from 'jose';
import { LRUCache } from 'lru-cache';
import { issuerId, type Directory, type Issuer } from '../config/directory.ts';
import { Refusal } from '../problems/refusal.ts';
import type { Bearer } from './authenticate.ts';
import type { Principal } from './caller.ts';
import { principalOfClaims } from './claims.ts';
import { IssuerKeys, type KeySet } from './issuer-keys.ts';

/** None with a shared secret: the issuer's public key would do for that. */
const ALGORITHMS = ['RS', 'PS', 'ES']
  .flatMap((family) => ['256', '384', '512'].map((bits) => family + bits))
  .concat('EdDSA', 'Ed25519');
/** How far an issuer's clock may be ahead of ours. Expiry gets no such slack. */
const CLOCK_TOLERANCE_SECONDS = 30;
const MAX_TOKEN_LENGTH = 16 * 1024;
const CACHE = { max: 20_000, maxSize: 16 * 1024 * 1024 };
/** Anyone can send a token, and it may have to wait for its issuer. */
const MAX_UNVERIFIED_PER_ISSUER = 2048;

interface Verified {
  readonly principal: Principal;
  readonly expiresAt: number;
  readonly source: Source;
  readonly keys: KeySet;
}

interface Source {
  readonly keys: IssuerKeys;
  unverified: number;
}

/** Verifies OIDC tokens. It remembers one until it expires, or its issuer's keys or the configuration change. */
export class Tokens {
  readonly #sources = new Map<string, Source>();
  readonly #verified = new WeakMap<Directory, LRUCache<string, Verified>>();

  async verify(directory: Directory, { text, hash }: Bearer): Promise<Principal> {
    const cache = this.#verified.get(directory) ?? new LRUCache<string, Verified>(CACHE);
    this.#verified.set(directory, cache);
    let verified = cache.get(hash);
    if (!verified || verified.keys !== verified.source.keys.current) {
      verified = await this.#verifyAnew(directory, text);
      cache.set(hash, verified, { size: text.length });
    }
    if (!(Date.now() < verified.expiresAt)) throw new Refusal('credential-expired');
    return verified.principal;
  }

  async #verifyAnew(directory: Directory, token: string): Promise<Verified> {
    const id = issuerId(claimedIssuer(token));
    const issuer = directory.issuers.get(id);
    if (!issuer) throw new Refusal('credential-invalid');
    const source = this.#sources.get(id) ?? { keys: new IssuerKeys(id), unverified: 0 };
    this.#sources.set(id, source);
    if (source.unverified >= MAX_UNVERIFIED_PER_ISSUER) throw new Refusal('overloaded');
    source.unverified++;
    try {
      return { ...(await source.keys.use((keys) => check(token, issuer, keys))), source };
    } catch (error) {
      if (error instanceof Refusal) throw error;
      throw new Refusal(
        error instanceof errors.JWTExpired ? 'credential-expired' : 'credential-invalid',
      );
    } finally {
      source.unverified--;
    }
  }
}

/** Only chooses among the configured issuers. Nothing that a token names is ever fetched. */
function claimedIssuer(token: string): string {
  try {
    const { iss } = token.length <= MAX_TOKEN_LENGTH ? decodeJwt(token) : {};
    return typeof iss === 'string' ? iss : '';
  } catch {
    return '';
  }
}

async function check(
  token: string,
  issuer: Issuer,
  keys: KeySet,
): Promise<Omit<Verified, 'source'>> {
  const { payload } = await jwtVerify(token, keys.find, {
    algorithms: ALGORITHMS,
    issuer: keys.issuer,
    audience: issuer.audience,
    requiredClaims: ['exp'],
    clockTolerance: CLOCK_TOLERANCE_SECONDS,
  });
  const claims = Buffer.from(token.split('.')[1] ?? '', 'base64url');
  return {
    principal: principalOfClaims(issuer, claims),
    expiresAt: Number(payload.exp) * 1000,
    keys,
  };
}
