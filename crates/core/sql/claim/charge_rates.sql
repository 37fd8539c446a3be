-- Charges the jobs that start to the rates of their queue, groups and keys.
--
-- A rate is a bucket that stores how much of its burst is spent, and when. No row means that none is.

-- How much of a burst is still spent now. It is refilled at the rate that holds now, so a change of rate acts at once.
create or replace function evenkeel._spent(rate evenkeel._rate, spent float8, spent_at timestamptz, now timestamptz) returns float8
language sql stable as $$
    select case when spent is null then 0 else
        greatest(least(spent, rate.burst) - greatest(date_part('epoch', now - spent_at), 0) * rate.claims / rate.period_seconds, 0) end
$$;

-- When a bucket that was left with less than one claim has one again. Otherwise null.
create or replace function evenkeel._next_claim_at(rate evenkeel._rate, spent float8, spent_at timestamptz) returns timestamptz
language sql stable as $$
    select case when spent > rate.burst - 1 + 1e-9 then spent_at
        + ceil((least(spent, rate.burst) - rate.burst + 1) * rate.period_seconds / rate.claims * 1e6) * interval '1 microsecond' end
$$;

-- Takes claims from these groups' buckets, of which `spent` was spent at `seen_at`. Returns the groups that must now wait.
-- The charge is dated after the jobs' start, so no window of starts holds more than the rate allows.
create or replace function evenkeel._charge_buckets(
    queue_id int, group_keys text[], rates evenkeel._rate[], spent float8[], claims int[], seen_at timestamptz,
    out held_keys text[], out held_untils timestamptz[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    keys text[];
    refilled_ats timestamptz[];
    places jsonb;
    updated int;
begin
    select array_agg(g.key), array_agg(g.spent), array_agg(now + least(g.spent * g.seconds_each, 3e9) * interval '1 second'),
        array_agg(g.key) filter (where g.until is not null), array_agg(g.until) filter (where g.until is not null)
    into keys, spent, refilled_ats, held_keys, held_untils
    from (
        select g.*, (g.rate).period_seconds / (g.rate).claims as seconds_each,
            -- A group that took all that its rate allowed may have more by now, and nothing else would say so.
            coalesce(evenkeel._next_claim_at(g.rate, g.spent, now), case when g.took_all then now end) as until
        from (
            select g.key, g.rate, evenkeel._spent(g.rate, g.spent, seen_at, now) + g.claims as spent,
                g.spent + g.claims > (g.rate).burst - 1 + 1e-9 as took_all
            from (select unnest(group_keys) as key, unnest(rates) as rate, unnest(spent) as spent, unnest(claims) as claims) g
            where g.claims > 0 and (g.rate).claims is not null offset 0
        ) g
    ) g;

    -- One pass over the index costs half of an upsert for each.
    places := jsonb_object(keys, array(select generate_series(1, cardinality(keys))::text));
    update evenkeel._bucket b set
        spent = spent[(places ->> b.group_key)::int],
        spent_at = now,
        refilled_at = refilled_ats[(places ->> b.group_key)::int],
        check_at = least(b.check_at, refilled_ats[(places ->> b.group_key)::int])
    where b.group_key = any(keys) and b.queue_id = queue_id;
    get diagnostics updated = row_count;
    if updated < cardinality(keys) then
        insert into evenkeel._bucket
        select queue_id, g.key, g.spent, now, g.refilled_at, g.refilled_at from unnest(keys, spent, refilled_ats) g(key, spent, refilled_at)
        on conflict do nothing;
    end if;
end $$;

-- Charges the queue's own rate for these jobs, of the `rate_room` that it had. Returns when to claim again, if it may hold jobs back.
create or replace function evenkeel._charge_queue(q evenkeel._queue, jobs int, rate_room int) returns timestamptz
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    whole record;
begin
    if rate_room is null then
        return null;
    end if;
    whole := evenkeel._admit_queue(q, now);
    return coalesce(
        case when jobs = 0 then whole.throttled_until
            else (evenkeel._charge_buckets(q.id, '{""}', array[q.rate], array[whole.spent], array[jobs], now)).held_untils[1] end,
        -- The rate cut this claim short, and has refilled since.
        case when jobs = rate_room then now end);
end $$;
