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

-- Rate limits. Gives as many whole tokens as are wanted and there. A negative number hands some back.
create function take_tokens(move jsonb) returns jsonb language plpgsql as $$
declare
  size double precision := move->'tokens';
  refill double precision := move->'refillPerSecond';
  clock double precision := extract(epoch from clock_timestamp());
  available double precision := least(size, (
    select tokens + greatest(0, clock - counted_at) * refill from buckets where name = move->>'bucket'));
  granted double precision := least((move->'wanted')::double precision, floor(available));
  remaining double precision := least(size, available - granted);
begin
  insert into buckets values (move->>'bucket', remaining, clock, clock + (size - remaining) / refill)
  on conflict (name) do update set
    tokens = excluded.tokens, counted_at = excluded.counted_at, full_at = excluded.full_at;
  return jsonb_build_object('granted', granted, 'remaining', remaining);
end $$;
