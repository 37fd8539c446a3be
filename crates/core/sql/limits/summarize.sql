-- Writes into the queue's row what follows from its limits. The caller holds the queue's lock.
create or replace function evenkeel._summarize(queue_id int) returns void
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
            select coalesce((array_agg(l.concurrency order by l.rank) filter (where l.concurrency is not null))[1], unlimited) as concurrency,
                evenkeel._unless_unlimited((array_agg(l.rate order by l.rank) filter (where l.rate is not null))[1]) as rate,
                coalesce((array_agg(l.weight order by l.rank) filter (where l.weight is not null))[1], 1) as weight
            from evenkeel._inherited_limits(queue_id, tier.name) l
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
