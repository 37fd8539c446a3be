-- Says how many more jobs a queue, a group or a resource's key may start.
--
-- Why no limit is exceeded:
--   1. A job starts only through _start_jobs, within the room that this file gave its queue, its group and each of its keys.
--   2. Room is a limit less what runs. The rows of _running and _holding are the count, so there is no counter to drift. They
--      are written with the start, and deleted only once the handler has stopped or its lease has run out.
--   3. Whoever asks in order to start a job holds the lock of that queue or resource until it commits, and asks in a later
--      statement, at READ COMMITTED. So it sees every earlier start, and every change of a limit, which takes the same lock.
--   4. The count begins at `first_era`. A job starts in its queue's era, and `first_era` is never raised past that of a running job.
--   5. A batch is one handler, and its leader's rows count for it. The worker reports none of its jobs until that has stopped.
-- `explain` and `demand` ask too, without a lock. A resource is a row of _queue, and its keys are that row's groups.

create or replace function evenkeel._room(concurrency int, running int, rate evenkeel._rate, spent float8, held_until timestamptz)
returns int
language sql immutable as $$
    select case when held_until is not null then 0 else greatest(least(concurrency - running, floor(rate.burst - spent + 1e-9)), 0)::int end
$$;

-- The room of each of these distinct keys, and all that decides it. An array is null if it has nothing to say of any key.
--   held_untils   set while no job's end could make room: it is paused, on hold, snoozed, throttled, limited to 0 or not defined
--   on_worker     how many of the running jobs are this worker's, which may have `group_slots` of them
--   slow_keys     those with a job that has run for long enough to leave a receipt
create or replace function evenkeel._admit(
    q evenkeel._queue, keys text[], now timestamptz, worker_id bigint default null, group_slots int default null,
    out rooms int[], out concurrencies int[], out running int[], out rates evenkeel._rate[], out spent float8[],
    out paused boolean[], out snoozed_untils timestamptz[], out throttled_untils timestamptz[], out held_untils timestamptz[],
    out weights int[], out on_worker int[], out slow_keys text[]
)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    size int[] := array[cardinality(keys)];
    -- Jobs without a group have no limit.
    ungrouped int := array_position(keys, '');
    counts jsonb;
    has_snoozes boolean;
    on_hold text[];
    is_stopped boolean := false;
begin
    if q.has_groups or cardinality(q.tiers) > 1 then
        select array_agg(coalesce((k.own).concurrency, q.tier_concurrencies[k.tier])), array_agg((k.own).paused),
            array_agg(evenkeel._unless_unlimited(coalesce((k.own).rate, q.tier_rates[k.tier]))), array_agg(coalesce((k.own).weight, q.tier_weights[k.tier]))
        into concurrencies, paused, rates, weights
        from (
            select case when q.has_groups then (select own from evenkeel._own_limits(q.id, k.key) own) end as own,
                coalesce(case when cardinality(q.tiers) > 1 then array_position(q.tiers, (
                    select m.tier from evenkeel._tier_member m where m.group_key = k.key)) end, 1) as tier
            from unnest(keys) k(key) offset 0
        ) k;
    else
        concurrencies := array_fill(q.tier_concurrencies[1], size);
        if q.tier_weights[1] > 1 or (q.tier_rates[1]).claims is not null then
            select array_fill(q.tier_rates[1], size), array_fill(q.tier_weights[1], size) into rates, weights;
        end if;
    end if;
    if ungrouped is not null then
        concurrencies[ungrouped] := 2147483647;
        rates := case when rates is not null then rates[:ungrouped - 1] || null::evenkeel._rate || rates[ungrouped + 1:] end;
    end if;

    -- One pass for all the keys costs far less than a probe for each.
    if q.is_resource then
        select jsonb_object_agg(h.key, array[h.cost, 0]), exists (select from evenkeel._snooze s where s.queue_id = q.id),
            q.paused or not evenkeel._is_defined(q.id)
        into counts, has_snoozes, is_stopped
        from (
            select h.key, least(sum(h.cost), 2147483647) as cost from evenkeel._holding h
            where h.key = any(keys) and h.resource_id = q.id group by h.key
        ) h;
    else
        select jsonb_object_agg(r.group_key, r.jobs), exists (select from evenkeel._snooze s where s.queue_id = q.id),
            array_agg(r.group_key) filter (where r.since < now - evenkeel._slow_after()),
            nullif(array(select h.group_key from evenkeel._hold h where h.group_key = any(keys)), '{}')
        into counts, has_snoozes, slow_keys, on_hold
        from (
            select r.group_key, array[count(*), count(*) filter (where r.worker_id = worker_id)] as jobs, min(r.started_at) as since
            from evenkeel._running r where r.group_key = any(array_remove(keys, '')) and r.queue_id = q.id and r.era >= q.first_era group by r.group_key
        ) r;
    end if;

    rates := case when array_remove(rates, null) <> '{}' then rates end;
    if rates is not null then
        select array_agg(evenkeel._spent(k.rate, b.spent, b.spent_at, now)),
            array_agg(nullif(greatest(evenkeel._next_claim_at(k.rate, b.spent, b.spent_at), now), now))
        into spent, throttled_untils
        from (select unnest(keys) as key, unnest(rates) as rate) k
        left join lateral (select * from evenkeel._bucket b where b.group_key = k.key and b.queue_id = q.id limit 1) b on true;
    end if;
    if has_snoozes then
        -- The snooze of a whole resource has the key ''.
        snoozed_untils := array(
            select (
                select max(s.until) filter (where s.until > now) from unnest(array[k.key, case when q.is_resource then '' end]) snoozed(key),
                    lateral (select s.until from evenkeel._snooze s where s.queue_id = q.id and s.group_key = snoozed.key offset 0) s)
            from unnest(keys) k(key));
    end if;

    if counts is null and rates is null and on_hold is null and group_slots is null and 0 < all(concurrencies)
        and (is_stopped or has_snoozes or true = any(paused)) is not true
    then
        rooms := concurrencies;
        return;
    end if;
    select array_agg(least(evenkeel._room(k.concurrency, k.running, k.rate, k.spent, k.held_until),
            case when k.key <> '' and group_slots is not null then greatest(group_slots - k.on_worker, 0) end)),
        array_agg(k.running), array_agg(k.on_worker), array_agg(k.held_until)
    into rooms, running, on_worker, held_untils
    from (
        select k.*, coalesce((counts -> k.key -> 0)::int, 0) as running, coalesce((counts -> k.key -> 1)::int, 0) as on_worker,
            case when is_stopped or k.paused or k.concurrency = 0 then 'infinity'
                -- A release wakes the group, but cannot in a queue that it does not yet see.
                when k.key = any(on_hold) then now + interval '1 minute'
                else greatest(k.snoozed_until, k.throttled_until) end as held_until
        from (
            select unnest(keys) as key, unnest(concurrencies) as concurrency, unnest(rates) as rate, unnest(spent) as spent,
                unnest(paused) as paused, unnest(snoozed_untils) as snoozed_until, unnest(throttled_untils) as throttled_until
        ) k offset 0
    ) k;
end $$;

-- The same for a whole queue's pause, cap and rate.
create or replace function evenkeel._admit_queue(
    q evenkeel._queue, now timestamptz,
    out room int, out running int, out all_capped boolean, out spent float8, out rate_room int, out throttled_until timestamptz
)
language plpgsql stable as $$
begin
    if q.all_capped then
        select count(*) into running
        from (select from evenkeel._running r where r.queue_id = q.id and r.capped and r.era >= q.first_era order by r.expires_at) r;
    elsif q.concurrency is not null then
        -- This reads the running jobs of every queue, and lasts until those that began before the cap have ended.
        select count(*), bool_and(r.capped) is not false into running, all_capped from evenkeel._running r where r.queue_id = q.id and r.era is not null;
    end if;
    if (q.rate).claims is not null then
        select evenkeel._spent(q.rate, b.spent, b.spent_at, now), nullif(greatest(evenkeel._next_claim_at(q.rate, b.spent, b.spent_at), now), now)
        into spent, throttled_until from (select) one left join evenkeel._bucket b on b.queue_id = q.id and b.group_key = '';
        rate_room := evenkeel._room(null, null, q.rate, spent, throttled_until);
    end if;
    room := evenkeel._room(
        coalesce(q.concurrency, 2147483647), coalesce(running, 0), q.rate, spent, case when q.paused then 'infinity' else throttled_until end);
end $$;

-- A pause defines nothing, or it would let the other keys run without a limit.
create or replace function evenkeel._is_defined(resource_id int) returns boolean
language plpgsql stable as $$
begin
    return exists (select from evenkeel._limit l where l.queue_id = resource_id and (l.declared or num_nonnulls(l.concurrency, l.rate) > 0));
end $$;

-- _admit's answer, as a row for each key.
create or replace function evenkeel._read_group_rooms(q evenkeel._queue, group_keys text[], now timestamptz)
returns table (
    place bigint, group_key text, concurrency int, rate evenkeel._rate, weight int, paused boolean, running int, spent float8,
    snoozed_until timestamptz, throttled_until timestamptz, held_until timestamptz, room int
)
language sql stable as $$
    select generate_series(1::bigint, cardinality(group_keys)), unnest(group_keys), unnest(a.concurrencies), unnest(a.rates),
        unnest(coalesce(a.weights, array_fill(1, array[cardinality(group_keys)]))),
        unnest(array_replace(coalesce(a.paused, array_fill(false, array[cardinality(group_keys)])), null, false)),
        unnest(coalesce(a.running, array_fill(0, array[cardinality(group_keys)]))), unnest(a.spent),
        unnest(a.snoozed_untils), unnest(a.throttled_untils), unnest(a.held_untils), unnest(a.rooms)
    from evenkeel._admit(q, group_keys, now) a
$$;
