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
  elsif exists (select from approvals where id = move->>'joined' and sealed_payload is null) then
    return '{"state": "erased"}';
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
  end if;

  -- Also before the rehearsal, so that none is run for an approval that cannot be opened.
  if move ? 'budget' and not charge_fits(move->'budget') then
    return '{"state": "budget-exhausted"}';
  elsif (move->'maxPending')::integer <= (
    select count(*) from approvals where principal = move->>'principal' and state = 'pending')
  then
    return '{"state": "too-many-pending"}';
  elsif opening is null then
    return '{"state": "none"}';
  elsif move ? 'budget' then
    perform take_charge(move->'budget', opening->>'id');
  end if;
  insert into approvals
    (id, fingerprint, tenant, principal, requirements, trail, sealed_payload, previewed_digest, expires_at)
  values (
    opening->>'id', move->>'fingerprint', opening->>'tenant', move->>'principal',
    opening->'requirements', opening->>'trail', decode(opening->>'sealedPayload', 'base64'),
    opening->>'previewedDigest', now() + in_ms(opening->'expiresInMs'));
  insert into notifications (approval_id, receiver)
  select distinct opening->>'id', value from jsonb_array_elements_text(opening->'receivers');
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
    -- Too late to stop the write. But if that comes to nothing, its grant must not come back.
    update approvals set expires_at = least(expires_at, now())
    where id = move->>'id' and used_by is not null and move->>'state' = 'denied';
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
