-- A move is one step of a key or an approval, committed together with its ledger entry. Moves run
-- here, a whole batch in one statement, so that a frozen gate never sits on a lock. Their
-- arguments and results are typed in moves.ts. Every time is the database's.

create function in_ms(ms jsonb) returns interval language sql immutable
  return ms::double precision * interval '1 millisecond';

-- Counters, for limits and approval budgets alike.

-- Slides the window to now, in either direction, since a new configuration may widen it.
create function charge_fits(charge jsonb) returns boolean language plpgsql as $$
declare
  counter_name text := charge->>'counter';
  new_horizon timestamptz := now() - in_ms(charge->'windowMs');
  new_total numeric;
begin
  insert into counters values (counter_name, 0, new_horizon)
  on conflict (name) do update set
    horizon = new_horizon,
    total = counters.total + (
      select coalesce(sum(case when charged_at > new_horizon then amount else -amount end), 0)
      from charges
      where counter = counter_name
        and charged_at > least(counters.horizon, new_horizon)
        and charged_at <= greatest(counters.horizon, new_horizon))
  returning total into new_total;
  return new_total + (charge->'amount')::numeric <= (charge->'max')::numeric;
end $$;

create function take_charge(charge jsonb, new_holder text) returns void language plpgsql as $$
begin
  insert into charges values (charge->>'counter', now(), new_holder, (charge->'amount')::numeric);
  update counters set total = total + (charge->'amount')::numeric where name = charge->>'counter';
end $$;

create function return_charge(counter_name text, taken_at timestamptz, old_holder text)
returns void language plpgsql as $$
begin
  with returned as (
    delete from charges
    where counter = counter_name and charged_at = taken_at and holder = old_holder
    returning amount)
  update counters set total = total - returned.amount
  from returned where name = counter_name and horizon < taken_at;
end $$;

-- Approvals: pending, then approved, denied or expired.

create function is_usable_grant(approval approvals) returns boolean language sql stable
  return approval.state = 'approved' and approval.used_by is null and approval.expires_at > now();

create function seek_approval(move jsonb) returns jsonb language plpgsql as $$
declare
  latest approvals;
  opening jsonb := move->'open';
begin
  if exists (select from write_keys where key = move->>'key') then
    return '{"state": "key-taken"}';
  end if;

  select * into latest from approvals
  where fingerprint = move->>'fingerprint' order by position desc limit 1;
  -- A denial stands for as long again as the approval could have waited.
  if is_usable_grant(latest)
    or latest.state = 'pending' and latest.expires_at > now()
    or latest.state = 'denied' and latest.decided_at + (latest.expires_at - latest.created_at) > now()
  then
    return jsonb_build_object(
      'state', latest.state, 'id', latest.id, 'votes', latest.votes,
      'previewedDigest', latest.previewed_digest,
      'expiresInMs', extract(epoch from latest.expires_at - now()) * 1000);
  elsif latest.id = move->>'joined' then
    return jsonb_build_object('state', case when latest.used_by is null then 'expired' else 'used' end);
  elsif opening is null then
    return '{"state": "none"}';
  end if;

  if opening ? 'budget' and not charge_fits(opening->'budget') then
    return '{"state": "budget-exhausted"}';
  elsif (opening->'maxPending')::integer <= (
    select count(*) from approvals where principal = opening->>'principal' and state = 'pending')
  then
    return '{"state": "too-many-pending"}';
  elsif opening ? 'budget' then
    perform take_charge(opening->'budget', opening->>'id');
  end if;
  insert into approvals
    (id, fingerprint, tenant, principal, requirements, trail, sealed_payload, previewed_digest, expires_at)
  values (
    opening->>'id', move->>'fingerprint', opening->>'tenant', opening->>'principal',
    opening->'requirements', opening->>'trail', decode(opening->>'sealedPayload', 'base64'),
    opening->>'previewedDigest', now() + in_ms(opening->'expiresInMs'));
  return jsonb_build_object(
    'applied', true, 'state', 'pending', 'id', opening->'id', 'expiresInMs', opening->'expiresInMs');
end $$;

-- Applies only if nobody has voted, and nothing has used the grant, since the voter looked.
create function vote_on_approval(move jsonb) returns jsonb language plpgsql as $$
begin
  update approvals set
    votes = votes || (move->'vote'),
    state = move->>'state',
    decided_at = case when move->>'state' <> 'pending' then now() end
  where id = move->>'id' and state in ('pending', 'approved') and used_by is null
    and expires_at > now() and jsonb_array_length(votes) = (move->'votesSeen')::integer;
  if not found then
    return '{}';
  end if;
  perform pg_notify('norngate', move->>'id');
  return '{"applied": true}';
end $$;

create function use_grant(move jsonb) returns jsonb language plpgsql as $$
begin
  update approvals set used_by = (move->>'attempt')::uuid
  where id = move->>'grant' and is_usable_grant(approvals);
  return jsonb_build_object('applied', found);
end $$;

create function expire_approval(move jsonb) returns jsonb language plpgsql as $$
declare
  expired approvals;
begin
  update approvals set state = 'expired'
  where id = move->>'id' and state in ('pending', 'approved') and used_by is null
    and expires_at <= now()
  returning * into expired;
  if expired.id is not null and expired.decided_at is null then
    perform return_charge(move->>'budgetCounter', expired.created_at, expired.id);
  end if;
  return jsonb_build_object('applied', expired.id is not null);
end $$;

-- Keys: claimed, dispatching, settled. A key that is released has no row.

create function claim_key(move jsonb) returns jsonb language plpgsql as $$
declare
  earlier write_keys;
  charge jsonb;
begin
  select * into earlier from write_keys where key = move->>'key';
  if earlier.digest <> move->>'digest' then
    return '{"state": "key-reused"}';
  elsif earlier.state = 'settled' then
    return jsonb_build_object(
      'state', 'settled', 'outcomeId', earlier.outcome_id, 'status', earlier.status,
      'sealedAnswer', encode(earlier.sealed_answer, 'base64'));
  elsif found then
    update write_keys set awaited = true where key = earlier.key and not awaited;
    return '{"state": "in-flight"}';
  elsif (move->'replayOnly')::boolean then
    return '{"state": "key-freed"}';
  end if;

  if move ? 'turn' then
    update write_keys set awaited = true where turn = move->>'turn';
    if found then
      return '{"state": "resource-busy"}';
    end if;
  end if;
  if move ? 'grant' then
    if not exists (select from approvals where id = move->>'grant' and is_usable_grant(approvals)) then
      return '{"state": "grant-gone"}';
    end if;
  end if;
  if move ? 'charges' then
    for charge in select jsonb_array_elements(move->'charges') loop
      if not charge_fits(charge) then
        return jsonb_build_object('state', 'limit-exceeded', 'counter', charge->'counter');
      end if;
    end loop;
    perform take_charge(value, move->>'attempt') from jsonb_array_elements(move->'charges');
  end if;

  if move ? 'grant' and move->>'to' = 'dispatching' then
    perform use_grant(move);
  end if;
  insert into write_keys (key, digest, attempt, state, turn, deadline, attempt_details, salt)
  values (
    move->>'key', move->>'digest', (move->>'attempt')::uuid, move->>'to', move->>'turn',
    now() + in_ms(move->'leaseMs'), move->>'details', move->>'salt');
  return '{"applied": true, "state": "claimed"}';
end $$;

create function dispatch_key(move jsonb) returns jsonb language plpgsql as $$
begin
  if not exists (
    select from write_keys
    where key = move->>'key' and attempt = (move->>'attempt')::uuid and state = 'claimed')
  then
    return '{"state": "claim-abandoned"}';
  elsif move ? 'grant' and not (use_grant(move)->'applied')::boolean then
    return '{"state": "grant-gone"}';
  end if;
  update write_keys set
    state = 'dispatching', deadline = now() + in_ms(move->'leaseMs'), attempt_details = move->>'details'
  where key = move->>'key';
  return '{"applied": true, "state": "dispatching"}';
end $$;

-- With holdMs, the write keeps its turn for that long: the upstream may still be working on it.
create function settle_key(move jsonb) returns jsonb language plpgsql as $$
declare
  is_awaited boolean;
begin
  update write_keys set
    state = 'settled',
    outcome_id = move->>'outcomeId',
    status = move->>'status',
    sealed_answer = decode(move->>'sealedAnswer', 'base64'),
    attempt_details = null,
    turn = case when move ? 'holdMs' then turn end,
    deadline = case when turn is not null then now() + in_ms(move->'holdMs') end
  where key = move->>'key' and attempt = (move->>'attempt')::uuid and state = 'dispatching'
  returning awaited into is_awaited;
  if is_awaited then
    perform pg_notify('norngate', move->>'signal');
  end if;
  return jsonb_build_object('applied', is_awaited is not null);
end $$;

-- Only for an attempt that provably did nothing: it gives back the key, its charges and its grant.
create function release_key(move jsonb) returns jsonb language plpgsql as $$
declare
  released write_keys;
begin
  delete from write_keys
  where key = move->>'key' and attempt = (move->>'attempt')::uuid and move->'from' ? state
  returning * into released;
  if not found then
    return '{}';
  end if;
  perform return_charge(value, released.claimed_at, move->>'attempt')
  from jsonb_array_elements_text(move->'counters');
  if (move->'voidGrant')::boolean then
    update approvals set state = 'expired' where id = move->>'grant' and is_usable_grant(approvals);
  else
    update approvals set used_by = null where id = move->>'grant' and used_by = released.attempt;
  end if;
  if released.awaited then
    perform pg_notify('norngate', move->>'signal');
  end if;
  return '{"applied": true}';
end $$;

create function end_turn(move jsonb) returns jsonb language plpgsql as $$
begin
  update write_keys set turn = null, deadline = null
  where key = move->>'key' and state = 'settled' and deadline <= now();
  if found then
    perform pg_notify('norngate', move->>'signal');
  end if;
  return '{}';
end $$;

-- A plan that was made while a table was nearly empty would scan it for ever after.
create function apply_moves(writer uuid, batch bigint, locks text[], moves jsonb)
returns jsonb language plpgsql set enable_seqscan = off set jit = off as $$
declare
  move jsonb;
  result jsonb;
  results jsonb[] := '{}';
  entries text[] := '{}';
begin
  -- A batch that its writer gave up on must not arrive after the one that cleans up behind it.
  insert into writers values (writer, batch)
  on conflict (id) do update set last_batch = batch where writers.last_batch < batch;
  if not found then
    raise exception 'batch % of writer % was overtaken', batch, writer;
  end if;

  -- Every batch takes all its locks first, in one order: no deadlocks, and no races below.
  perform pg_advisory_xact_lock(id)
  from (select distinct hashtextextended(name, 0) as id from unnest(locks) as name order by 1) as sorted;

  for move in select jsonb_array_elements(moves) loop
    case move->>'op'
      when 'claim' then result := claim_key(move);
      when 'dispatch' then result := dispatch_key(move);
      when 'settle' then result := settle_key(move);
      when 'release' then result := release_key(move);
      when 'endTurn' then result := end_turn(move);
      when 'seekApproval' then result := seek_approval(move);
      when 'vote' then result := vote_on_approval(move);
      when 'useGrant' then result := use_grant(move);
      when 'expireApproval' then result := expire_approval(move);
    end case;
    results := results || result;
    if (result->'applied')::boolean then
      entries := entries || (move->>'entry');
    end if;
  end loop;

  if cardinality(entries) > 0 then
    insert into inbox (entries) values (array_to_string(entries, E'\n'));
  end if;
  return to_jsonb(results);
end $$;
