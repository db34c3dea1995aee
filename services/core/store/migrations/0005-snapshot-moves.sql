create function apply_snapshot(move jsonb) returns jsonb language plpgsql as $$
declare
  previous text := (select hash from applied_snapshots order by position desc limit 1);
begin
  if previous is distinct from move->>'hash' then
    insert into snapshots values (move->>'hash', move->>'text') on conflict do nothing;
    insert into applied_snapshots (hash) values (move->>'hash');
    perform pg_notify('norngate', 'snapshot');
  end if;
  return jsonb_build_object('applied', previous is distinct from move->>'hash', 'previous', previous);
end $$;
