import {
  createLocalJWKSet,
  errors,
  type CryptoKey,
  type JSONWebKeySet,
  type JWSHeaderParameters,
} from 'jose';
import { z } from 'zod';
import { issuerId } from '../config/directory.ts';
import { privateUrl } from '../config/values.ts';
import { Refusal } from '../problems/refusal.ts';
import { log } from '../runtime/log.ts';
import { describeFailure, send } from '../upstream/send.ts';

const FETCH_TIMEOUT_MS = 2000;
const MAX_DOCUMENT_BYTES = 1024 * 1024;
/** After this, the next token has the keys fetched again, without waiting for them. */
const FRESH_MS = 30_000;
/** After this it waits for them, so a withdrawn key is refused however quiet the gate has been. */
const WAIT_AFTER_MS = 60_000;
/** How long the last keys serve while their issuer cannot be reached. */
const USABLE_MS = 60 * 60_000;
/** Strangers can cause fetches. Two may follow each other at once, and then one in this time. */
const FETCH_EVERY_MS = 4000;

const discovery = z.object({ issuer: z.string(), jwks_uri: privateUrl });

export interface KeySet {
  /** As the issuer spells itself. */
  readonly issuer: string;
  readonly text: string;
  readonly find: (header: JWSHeaderParameters) => Promise<CryptoKey>;
}

/** One issuer's signing keys, found by discovery and kept current by the tokens that need them. */
export class IssuerKeys {
  readonly #url: string;
  #keys: KeySet | undefined;
  #fetchedAt = -Infinity;
  #failedAt: number | undefined;
  #fetching: Promise<void> | undefined;
  #mayFetchAt = -Infinity;

  constructor(url: string) {
    this.#url = url;
  }

  /** The same object for as long as the issuer publishes the same keys. Absent if one must wait. */
  get current(): KeySet | undefined {
    const ageMs = performance.now() - this.#fetchedAt;
    if (ageMs > FRESH_MS) void this.#fetchIfAllowed();
    const isDown = performance.now() - (this.#failedAt ?? -Infinity) < 2 * FETCH_EVERY_MS;
    return ageMs < (isDown ? USABLE_MS : WAIT_AFTER_MS) ? this.#keys : undefined;
  }

  /** Calls `verify` with the keys, and again with newer ones if it lacks the key that it needs. */
  async use<T>(verify: (keys: KeySet) => Promise<T>): Promise<T> {
    // A fetch that is under way may have begun before the key was published.
    for (let fetches = this.#fetching ? 2 : 1; ; fetches--) {
      const keys = this.current;
      try {
        if (keys) return await verify(keys);
      } catch (error) {
        if (!(error instanceof errors.JWKSNoMatchingKey)) throw error;
      }
      if (fetches === 0) break;
      if (keys === this.current) await this.#fetchIfAllowed();
    }
    throw new Refusal(this.#failedAt === undefined ? 'credential-invalid' : 'issuer-unavailable');
  }

  #fetchIfAllowed(): Promise<void> | undefined {
    const now = performance.now();
    if (!this.#fetching && now >= this.#mayFetchAt) {
      this.#mayFetchAt = Math.max(this.#mayFetchAt + FETCH_EVERY_MS, now);
      this.#fetching = this.#fetch().finally(() => (this.#fetching = undefined));
    }
    return this.#fetching;
  }

  async #fetch(): Promise<void> {
    const deadline = performance.now() + FETCH_TIMEOUT_MS;
    try {
      const found = await download(`${this.#url}/.well-known/openid-configuration`, deadline);
      const { issuer, jwks_uri: keysUrl } = discovery.parse(JSON.parse(found));
      if (issuerId(issuer) !== this.#url) throw new Error(`it calls itself ${issuer}`);
      if (this.#url.startsWith('https:') && !keysUrl.startsWith('https:'))
        throw new Error('its keys are not served over HTTPS');
      const text = await download(keysUrl, deadline);
      if (text !== this.#keys?.text || issuer !== this.#keys.issuer)
        this.#keys = { issuer, text, find: createLocalJWKSet(JSON.parse(text) as JSONWebKeySet) };
      this.#fetchedAt = performance.now();
      this.#failedAt = undefined;
    } catch (error) {
      if (this.#failedAt === undefined)
        log.error({ err: error, issuer: this.#url }, "cannot fetch an issuer's keys");
      this.#failedAt = performance.now();
    }
  }
}

async function download(url: string, deadline: number): Promise<string> {
  const { origin, pathname, search } = new URL(url);
  const sent = await send({
    origin,
    method: 'GET',
    target: pathname + search,
    headers: new Map([
      ['accept', 'application/json'],
      ['user-agent', 'norngate'],
    ]),
    timeoutMs: deadline - performance.now(),
    maxAnswerBytes: MAX_DOCUMENT_BYTES,
  });
  if (sent.kind === 'answered' && sent.answer.status === 200) return sent.answer.body.toString();
  throw new Error(`${url}: ${describeFailure(sent)}`);
}
