import type { ColumnType, Generated } from 'kysely';
import type { Requirement } from '../policy/evaluate.ts';
import type { ApprovalState, Vote } from './moves.ts';

/** The driver reads a bigint as text. */
type Int8 = ColumnType<string | number, number, number>;
type Timestamp = ColumnType<Date, Date | string, Date | string>;

/** The columns that TypeScript touches. JSON that may hold a caller's text is kept as text. */
export interface Tables {
  snapshots: { hash: string; documents: string };
  applied_snapshots: { position: Generated<string>; hash: string };
  inbox: { id: Generated<string>; entries: string };
  ledger_head: { size: Int8; hash: string | null };
  ledger_segments: { first_index: Int8; records: string };
  ledger_blocks: { block: Int8; earliest: Timestamp; latest: Timestamp; filter: Buffer };
  signing_keys: {
    position: number;
    key_id: string;
    public_key: string;
    sealed_private_key: Buffer;
    created_at: Generated<Date>;
  };
  receipts: { outcome_id: string; receipt: string };
  write_keys: {
    key: string;
    state: 'claimed' | 'dispatching' | 'settled';
    turn: string | null;
    deadline: Date | null;
    attempt_details: string | null;
  };

  closed_sandboxes: { id: string };

  approvals: {
    id: string;
    position: string;
    tenant: string;
    principal: string;
    state: ApprovalState;
    requirements: Requirement[];
    votes: Vote[];
    trail: string;
    sealed_payload: Buffer;
    created_at: Date;
    expires_at: Date;
    used_by: string | null;
  };
}
