-- Writes a limit under its queue's lock, and sums the limits up in the queue's row for claims to read.

-- Changes an operator's row of _limit. `change` is an object with the columns to set, or with null to clear.
create or replace function evenkeel._set_limits(queue text, scope evenkeel._scope, name text, change jsonb) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._lock_limits(queue);
    was_undefined boolean := case when starts_with(queue, chr(1)) then not evenkeel._is_defined(queue_id) else false end;
    limits evenkeel._limit;
begin
    delete from evenkeel._limit l where l.queue_id = queue_id and l.scope = scope and l.name = name and not l.declared
    returning l.* into limits;
    limits := jsonb_populate_record(
        limits, change || jsonb_build_object('queue_id', queue_id, 'scope', scope, 'name', name, 'declared', false));
    -- A row that sets nothing is not kept.
    if jsonb_strip_nulls(to_jsonb(limits)) - '{queue_id,scope,name,declared}'::text[] <> '{}' then
        insert into evenkeel._limit select limits.*;
        if scope = 'tier' then
            perform evenkeel._raise_fault('set a tier''s limits', evenkeel._tiers_fault(queue));
        end if;
    end if;
    perform evenkeel._summarize_limits(queue_id);

    if was_undefined and evenkeel._is_defined(queue_id) then
        perform evenkeel._wake_if_resource(queue_id);
    end if;
    if limits.paused and scope = 'group' then
        return;
    end if;
    -- Resuming also ends a snooze.
    delete from evenkeel._snooze s where change -> 'paused' = 'null' and s.queue_id = queue_id and s.group_key = name;
    if scope = 'group' then
        perform evenkeel._wake_groups(queue, array[name]);
    else
        perform evenkeel._wake_if_resource(queue_id);
    end if;
end $$;

-- Lets a group, a resource's key, or with '' a whole resource, start nothing for this many seconds.
create or replace function evenkeel._snooze_group(queue text, group_key text, seconds float8) returns void
language plpgsql as $$
declare
    locked_id int := evenkeel._lock_limits(queue);
begin
    insert into evenkeel._snooze values (locked_id, _snooze_group.group_key, clock_timestamp() + make_interval(secs => seconds));
end $$;

-- Takes the queue's lock for a change of its limits, which so waits for claims in flight, and is seen by
-- all later ones. Returns the queue's id.
create or replace function evenkeel._lock_limits(queue text) returns int
language plpgsql set lock_timeout = '20s' as $$
declare
    queue_id int;
begin
    queue_id := evenkeel._queue_id(queue);
    perform pg_advisory_xact_lock(evenkeel.lock_class(), queue_id);
    perform evenkeel._commit_durably(), evenkeel._announce(queue);
    return queue_id;
exception when lock_not_available then
    raise lock_not_available using message = format(
        'the limits of %s are unchanged: a transaction that fetched from it has been open for 20 s. End it and try again',
        evenkeel._owner_in_words(queue));
end $$;

-- What a message calls this row of _queue.
create or replace function evenkeel._owner_in_words(queue text) returns text
language sql stable as $$
    select case when starts_with(queue, chr(1)) then 'resource ' || to_json(substr(queue, 2)) else 'queue ' || to_json(queue) end
$$;

-- Writes into the queue's row what follows from its limits. The caller holds the queue's lock.
create or replace function evenkeel._summarize_limits(queue_id int) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    unlimited constant int := 2147483647;
    stored evenkeel._queue := (select summary from evenkeel._queue summary where summary.id = queue_id);
    q evenkeel._queue := stored;
    whole record;
begin
    select bool_or(l.paused) is true as paused,
        nullif((array_agg(l.concurrency order by l.declared) filter (where l.concurrency is not null))[1], unlimited) as concurrency,
        evenkeel._unless_unlimited((array_agg(l.rate order by l.declared) filter (where l.rate is not null))[1]) as rate
    into whole
    from evenkeel._limit l where l.queue_id = queue_id and l.scope = 'queue';

    select array_agg(t.name), array_agg(t.concurrency), array_agg(t.rate), array_agg(t.weight)
    into q.tiers, q.tier_concurrencies, q.tier_rates, q.tier_weights
    from (
        select tier.name, best.*
        from unnest(array[''] || array(
            select distinct l.name from evenkeel._limit l where l.queue_id = queue_id and l.scope = 'tier' order by l.name
        )) tier(name), lateral (
            select coalesce((array_agg(l.concurrency) filter (where l.concurrency is not null))[1], unlimited) as concurrency,
                evenkeel._unless_unlimited((array_agg(l.rate) filter (where l.rate is not null))[1]) as rate,
                coalesce((array_agg(l.weight) filter (where l.weight is not null))[1], 1) as weight
            from evenkeel._limits_by_rank(queue_id, false, tier.name, null) l
        ) best
    ) t;

    q.paused := whole.paused;
    q.concurrency := whole.concurrency;
    q.rate := whole.rate;
    q.all_capped := q.all_capped and q.concurrency is not null;
    q.has_groups := (select true from evenkeel._limit l where l.queue_id = queue_id and l.scope = 'group' order by l.name limit 1) is true;

    if q is distinct from stored then
        update evenkeel._queue summary set
            paused = q.paused, concurrency = q.concurrency, rate = q.rate, all_capped = q.all_capped,
            tiers = q.tiers, tier_concurrencies = q.tier_concurrencies, tier_rates = q.tier_rates, tier_weights = q.tier_weights,
            has_groups = q.has_groups
        where summary.id = queue_id;
    end if;
    if (q.tiers, q.tier_concurrencies, q.tier_rates) is distinct from (stored.tiers, stored.tier_concurrencies, stored.tier_rates) then
        perform evenkeel._wake_groups(q.name, null);
    end if;
end $$;

-- After a change that bears on more than one key. A resource's keys may wait for its pause or snooze to end, or for it to be defined at all.
create or replace function evenkeel._wake_if_resource(queue_id int) returns void
language sql as $$
    select evenkeel._wake_groups(q.name, null) from evenkeel._queue q where q.id = queue_id and q.is_resource
$$;

-- What is wrong with the number of tiers that a queue has limits for, or null.
create or replace function evenkeel._tiers_fault(queue text) returns text
language sql stable as $$
    select format(
        '%s would have limits for %s tiers, and the limit is 100. Clear or forget those that are no longer used',
        evenkeel._owner_in_words($1), count(*))
    from (
        select l.name from evenkeel._queue q join evenkeel._limit l on l.queue_id = q.id
        where q.name = $1 and l.scope = 'tier' and not l.declared
        union select d.name from evenkeel._declared d where d.queue = $1 and d.scope = 'tier'
    ) tiers
    having count(*) > 100
$$;
