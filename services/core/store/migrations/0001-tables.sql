-- Configuration. The last row of applied_snapshots is in force.

create table snapshots (
  hash text primary key,
  documents text compression lz4 not null
);

create table applied_snapshots (
  position bigint generated always as identity primary key,
  hash text not null references snapshots,
  applied_at timestamptz not null default now()
);

-- The ledger. Gates commit entries to the inbox, a line each and one row for a whole batch.
-- Asgard's sequencer moves them into segments, as records that are chained by their hashes.

create table inbox (
  id bigint generated always as identity primary key,
  entries text compression lz4 not null
);

create table ledger_head (
  singleton boolean primary key default true check (singleton),
  size bigint not null,
  hash text
);
insert into ledger_head (size) values (0);

create table ledger_segments (
  first_index bigint primary key,
  records text compression lz4 not null
);

-- Derived from the segments: a Bloom filter and a time range for each block of records.
create table ledger_blocks (
  block bigint primary key,
  earliest timestamptz not null,
  latest timestamptz not null,
  filter bytea not null
);
alter table ledger_blocks alter filter set storage plain;

create table signing_keys (
  position integer primary key,
  key_id text not null unique,
  public_key text not null,
  sealed_private_key bytea not null,
  created_at timestamptz not null default now()
);

create table receipts (
  outcome_id text primary key,
  receipt text not null
);

-- The state that gates share. Only the functions in the next migrations change it.

create table writers (
  id uuid primary key,
  last_batch bigint not null
);

create table write_keys (
  key text collate "C" primary key,
  digest text not null,
  attempt uuid not null,
  state text not null check (state in ('claimed', 'dispatching', 'settled')),
  claimed_at timestamptz not null default now(),
  -- The resource that this write holds, until it settles or its deadline passes.
  turn text collate "C",
  deadline timestamptz,
  -- Whether another request waits for this one, and so must be woken.
  awaited boolean not null default false,
  -- What it takes to finish the attempt, should its gate die.
  attempt_details text,
  -- Salts the digests that the ledger shows.
  salt text not null,
  outcome_id text,
  status text check (status in ('committed', 'failed', 'unknown')),
  sealed_answer bytea
);
alter table write_keys alter sealed_answer set storage external;
create unique index on write_keys (turn) where turn is not null;
create index on write_keys (deadline) where deadline is not null;

-- A counter's total is the sum of its charges after its horizon.
create table counters (
  name text collate "C" primary key,
  total numeric not null,
  horizon timestamptz not null
);

create table charges (
  counter text collate "C",
  charged_at timestamptz,
  holder text collate "C",
  amount numeric not null,
  primary key (counter, charged_at, holder)
);

-- Token buckets. One that is full again loses its row. Times are seconds since the epoch.
create table buckets (
  name text collate "C" primary key,
  tokens double precision not null,
  counted_at double precision not null,
  full_at double precision not null
);

create table approvals (
  id text primary key,
  position bigint generated always as identity unique,
  -- The caller, the request's digest and the requirements: what a request must match to join.
  fingerprint text collate "C" not null,
  tenant text not null,
  principal text not null,
  state text not null default 'pending' check (state in ('pending', 'approved', 'denied', 'expired')),
  requirements jsonb not null,
  votes jsonb not null default '[]',
  trail text not null,
  sealed_payload bytea not null,
  previewed_digest text,
  created_at timestamptz not null default now(),
  expires_at timestamptz not null,
  decided_at timestamptz,
  used_by uuid
);
create index on approvals (fingerprint, position);
create index on approvals (tenant, position);
create index on approvals (principal) where state = 'pending';
create index on approvals (expires_at) where state in ('pending', 'approved') and used_by is null;

-- The outbox: a row for each receiver that has yet to hear of an approval.
create table notifications (
  approval_id text references approvals,
  -- The hash of its URL, which may itself be a secret.
  receiver text,
  tries integer not null default 0,
  due_at timestamptz not null default now(),
  primary key (approval_id, receiver)
);
create index on notifications (due_at);

-- Each is the hash of a dry-run sandbox's settings, under which a rehearsal took effect.
create table closed_sandboxes (
  id text primary key
);

create function refuse_change() returns trigger language plpgsql as $$
begin
  raise exception '% is append-only', tg_table_name;
end $$;

create trigger append_only before update or delete or truncate on ledger_segments
  execute function refuse_change();
create trigger append_only before update or delete or truncate on receipts
  execute function refuse_change();
create trigger append_only before update or delete or truncate on signing_keys
  execute function refuse_change();
create trigger append_only before update or delete or truncate on snapshots
  execute function refuse_change();
create trigger append_only before update or delete or truncate on applied_snapshots
  execute function refuse_change();
