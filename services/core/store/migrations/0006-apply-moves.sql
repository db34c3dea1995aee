-- A move is one change to shared state, committed together with its ledger entry. Moves run
-- here, a whole batch in one statement, so that a frozen gate never sits on a lock. Their
-- arguments and results are typed in moves.ts. Every time is the database's.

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
      when 'closeSandbox' then result := close_sandbox(move);
      when 'seekApproval' then result := seek_approval(move);
      when 'vote' then result := vote_on_approval(move);
      when 'useGrant' then result := use_grant(move);
      when 'expireApproval' then result := expire_approval(move);
      when 'takeTokens' then result := take_tokens(move);
      when 'applySnapshot' then result := apply_snapshot(move);
    end case;
    results := results || result;
    if (result->'applied')::boolean and move ? 'entry' then
      entries := entries || (move->>'entry');
    end if;
  end loop;

  if cardinality(entries) > 0 then
    insert into inbox (entries) values (array_to_string(entries, E'\n'));
  end if;
  return to_jsonb(results);
end $$;
