-- What Asgard's replicas share for the machine interface, and the kill switch.

create table suspensions (
  principal text collate "C" primary key,
  tenant text not null,
  -- An editor must not be able to lock the admins out of Asgard.
  is_by_admin boolean not null
);

create function suspend_principal(move jsonb) returns jsonb language plpgsql as $$
begin
  insert into suspensions values (move->>'name', move->>'tenant', (move->'isByAdmin')::boolean)
  on conflict (principal) do update set is_by_admin = true
  where excluded.is_by_admin and not suspensions.is_by_admin;
  if not found then
    return '{}';
  end if;
  perform pg_notify('norngate', 'suspensions');
  -- Wakes what it has waiting, for a person or for its turn, so that each is refused now.
  perform pg_notify('norngate', id) from approvals where principal = move->>'name' and state = 'pending';
  perform pg_notify('norngate', coalesce(turn, key)) from write_keys where deadline is not null and awaited;
  return '{"applied": true}';
end $$;

create function resume_principal(move jsonb) returns jsonb language plpgsql as $$
begin
  delete from suspensions where principal = move->>'name';
  if not found then
    return '{}';
  end if;
  perform pg_notify('norngate', 'suspensions');
  return '{"applied": true}';
end $$;

-- An operation's input is never stored, so nothing could run it a second time.
create table executions (
  id text primary key,
  owner text not null,
  operation_id text not null,
  state text not null default 'running' check (state in ('running', 'succeeded', 'failed', 'cancelled')),
  -- The actor and the context.
  sealed_scope bytea not null,
  progress jsonb not null default '[]',
  -- The result or the error. An execution that was ended from outside has a cause instead.
  sealed_ending bytea,
  cause text,
  started_at timestamptz not null default now(),
  finished_at timestamptz,
  lease_until timestamptz not null,
  kept_until timestamptz not null,
  -- With an Idempotency-Key: its hash, and a MAC of the request.
  request_key text,
  request_mac text,
  unique (owner, request_key)
);
create index on executions (lease_until) where state = 'running';
create index on executions (kept_until);

-- Commands and terminals in containers. A row stays until its processes are known to be gone.
create table sessions (
  id text primary key,
  owner text not null,
  is_terminal boolean not null,
  resource_id text not null,
  -- What to run, until it is attached.
  sealed_command bytea,
  is_closed boolean not null default false,
  input_sequence bigint not null default 0,
  written_sequence bigint not null default 0,
  lease_until timestamptz not null,
  expires_at timestamptz not null
);

-- On its way to the replica that has the terminal. Unlogged, so that no backup of the log has it.
create unlogged table terminal_input (
  session_id text references sessions on delete cascade,
  sequence bigint,
  sealed bytea not null,
  primary key (session_id, sequence)
);
