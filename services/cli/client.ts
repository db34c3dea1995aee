import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import type { Operation, ResultOf } from '../asgard/operations/operation.ts';
import { UsageError } from '../core/runtime/usage-error.ts';
import { defaultStateFolder } from './stack/folders.ts';
import type { StackInfo } from './stack/stack.ts';

/** A plan or an erasure over a large ledger takes its time. */
const TIMEOUT_MS = 300_000;

export interface ClientOptions {
  readonly url?: string;
  readonly ca?: string;
  readonly token?: string;
  readonly stateDir?: string;
  readonly output: 'table' | 'json';
}

/** Asgard said no. */
export class Refused extends UsageError {
  override readonly exitCode = 1;
}

/** The control API, at `--url` or on a local stack. */
export class Client {
  readonly isLocalStack: boolean;
  readonly isStackAdmin: boolean;
  readonly #origin: string;
  readonly #token: string;
  readonly #dispatcher: Agent;

  constructor({ stateDir, ...options }: ClientOptions) {
    const { NORNGATE_URL, NORNGATE_CA } = stateDir === undefined ? process.env : {};
    const url = options.url ?? (NORNGATE_URL || undefined);
    // A stack's admin token goes to that stack only.
    const local = url === undefined ? localStack(stateDir ?? defaultStateFolder()) : undefined;
    const origin = url ?? local?.asgard ?? '';
    if (!origin.startsWith('https://') || !URL.canParse(origin))
      throw new UsageError(`"${origin}" is no https:// URL.`);
    const token = options.token ?? (process.env.NORNGATE_TOKEN || local?.adminToken);
    if (!token) throw new UsageError('Give --token, or set NORNGATE_TOKEN.');
    const ca = options.ca ?? local?.ca ?? (NORNGATE_CA || undefined);
    this.isStackAdmin = token === local?.adminToken;
    this.isLocalStack = local !== undefined;
    this.#origin = origin.replace(/(\/v1)?\/*$/, '');
    this.#token = token.trim();
    this.#dispatcher = new Agent({
      connect: { ca: ca === undefined ? undefined : readFileSync(ca) },
      headersTimeout: TIMEOUT_MS,
      bodyTimeout: TIMEOUT_MS,
    });
  }

  /** A GET, or with a JSON text a POST. */
  async call<T>(path: string, body?: string): Promise<T> {
    const { statusCode, json } = await this.#exchange(path, body).catch((error: Error) => {
      throw new UsageError(`Asgard at ${this.#origin} gave no answer: ${error.message}`);
    });
    if (statusCode === 200) return json as T;
    const { reason, detail } = json as Record<string, string | undefined>;
    // A query comes from the command's options, so one that Asgard cannot read is a wrong call.
    const Fault = statusCode === 400 && body === undefined ? UsageError : Refused;
    throw new Fault(`${statusCode} ${reason}: ${detail}`);
  }

  /** Runs an operation. It is given as a type, so that none of Asgard's code is loaded. */
  run<O extends Operation>(id: string, input: object): Promise<ResultOf<O>> {
    return this.call(`/api/v1/operations/${id}`, JSON.stringify(input));
  }

  async #exchange(path: string, body?: string): Promise<{ statusCode: number; json: unknown }> {
    const answer = await request(this.#origin + path, {
      dispatcher: this.#dispatcher,
      method: body === undefined ? 'GET' : 'POST',
      headers: { authorization: `Bearer ${this.#token}`, 'content-type': 'application/json' },
      body,
    });
    return {
      statusCode: answer.statusCode,
      json: String(answer.headers['content-type']).includes('json')
        ? await answer.body.json()
        : await answer.body.text(),
    };
  }
}

function localStack(folder: string): StackInfo {
  const file = join(folder, 'stack.json');
  if (existsSync(file)) return JSON.parse(readFileSync(file, 'utf8')) as StackInfo;
  throw new UsageError(`No stack is running in ${folder}. Give --state-dir, or --url and --token.`);
}
