// All that the checker gets to see. It is plain JSON.
import type { PublicKey } from '../../core/ledger/keys.ts';
import type { Receipt } from '../../core/ledger/record-schema.ts';
import { sha256Hex } from '../../core/runtime/digest.ts';
import type { Allowances, Write } from './workload.ts';

export interface Settings {
  readonly seed: number;
  readonly writes: number;
  readonly faults: number;
  readonly replicas: number;
  /** For how many of a hundred successful writes the receipt is fetched. */
  readonly receipts: number;
}

const MAX_KEPT_CHARACTERS = 100;

/** What is kept of an answer's body. */
export function gistOf(body: string): string {
  return body.length > MAX_KEPT_CHARACTERS ? sha256Hex(body) : body;
}

/** A line of the upstream's own log. */
export interface Visit {
  readonly requestId: string;
  readonly path: string;
  /** Absent in a rehearsal's read. */
  readonly write?: number;
  readonly arrivedAt: number;
  /** When work on it began and ended, by a counter that gives no two events the same number. */
  readonly began: number;
  ended?: number;
  /**
   * Only `acted` has an effect. `repeated`: a realm that honours keys gave its earlier answer.
   * `stale`: its sender had hung up before it was read.
   */
  result?: 'read' | 'acted' | 'repeated' | 'rejected' | 'declined' | 'dropped' | 'stale';
  /** What it answered, or began to. */
  answer?: { readonly status: number; readonly body: string };
}

/** A whole answer that an agent got. */
export interface Reply {
  readonly write: number;
  readonly at: number;
  readonly status: number;
  readonly requestId?: string;
  readonly outcomeId?: string;
  /** For a problem. */
  readonly reason?: string;
  /** For an answer that is given as the upstream's. */
  readonly body?: string;
}

/** Whether the auditor asks for its receipt. Any that is not a plain success is asked for. */
export function isAudited({ outcomeId, status, write }: Reply, receiptPercent: number): boolean {
  return outcomeId !== undefined && (status !== 200 || write % 100 < receiptPercent);
}

export interface Pursuit extends Write {
  /** From the first try to a final answer. Absent if none came. */
  tookMs?: number;
}

export interface Blow {
  readonly fault: string;
  readonly at: number;
  /** From the fault's end until every part serves and new writes pass. Absent if they never did. */
  readonly recoveryMs?: number;
}

/** What Postgres still holds when all is quiet. */
export interface Remains {
  /** A description of each row that should be gone or settled. */
  readonly unfinished: readonly string[];
  readonly counters: readonly { name: string; total: number; charged: number }[];
}

/** What came of restoring a backup without the WAL that followed it. */
export interface Rollback {
  /** Null where a try got no answer. */
  readonly beforeAcknowledging: readonly (Reply | null)[];
  /** How many of those tries reached the upstream. */
  readonly arrivals: number;
  readonly wasAcknowledged: boolean;
  readonly resumed: boolean;
}

export interface Evidence {
  readonly settings: Settings;
  readonly allowances: Allowances;
  /** Each at the place of its number. */
  readonly writes: readonly Pursuit[];
  readonly replies: readonly Reply[];
  readonly visits: readonly Visit[];
  readonly blows: readonly Blow[];
  /** The lines of the export. */
  readonly ledger: readonly string[];
  readonly keys: readonly PublicKey[];
  /** These and the receipts were fetched while the faults came. */
  readonly checkpoints: readonly string[];
  readonly receipts: readonly Receipt[];
  readonly remains: Remains;
  /** Absent if the stack never recovered, so that this could not be tried. */
  readonly rollback?: Rollback;
}
