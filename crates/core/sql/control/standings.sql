-- All that decides whether each of these groups may start a job now. Claims, explanations and views go by this alone.
--   place        the group's place among the keys, which must be distinct
--   spent        how much of its burst is not yet refilled
--   held_until   set while no job's end could make room: it is paused, snoozed, throttled or limited to 0
--   room         how many jobs may start
-- Jobs without a group, whose key is '', are never held back. `offset 0` keeps each step from being computed twice.
create or replace function evenkeel._standings(q evenkeel._queue, group_keys text[], now timestamptz)
returns table (
    place bigint, group_key text, concurrency int, rate evenkeel._rate, weight int, paused boolean, running int, spent float8,
    snoozed_until timestamptz, throttled_until timestamptz, held_until timestamptz, room int
)
language sql stable as $$
    select g.*, held.until,
        case when held.until is not null then 0
            else greatest(least(g.concurrency - g.running, floor((g.rate).burst - g.spent + 1e-9)), 0)::int end
    from (
        select g.place, g.key, g.concurrency, g.rate, g.weight, g.paused, g.running,
            evenkeel._spent(g.rate, g.spent, g.spent_at, now) as spent,
            case when exists (select from evenkeel._snooze s where s.queue_id = q.id) then (
                select max(s.until) filter (where s.until > now) from evenkeel._snooze s where s.queue_id = q.id and s.group_key = g.key
            ) end as snoozed_until,
            nullif(greatest(evenkeel._next_claim_at(g.rate, g.spent, g.spent_at), now), now) as throttled_until
        from (
            select g.place, g.key, g.running, g.spent, g.spent_at,
                case when g.key = '' then 2147483647 else coalesce((g.own).concurrency, q.tier_concurrencies[g.tier]) end as concurrency,
                case when g.key = '' or (g.own).rate.claims = 2147483647 then null
                    else coalesce((g.own).rate, q.tier_rates[g.tier]) end as rate,
                coalesce((g.own).weight, q.tier_weights[g.tier]) as weight,
                (g.own).paused is true as paused
            from (
                -- A full join cannot be a nested loop, so each table is read in one pass, at half the cost of probes.
                select named.place, named.key, coalesce(array_position(q.tiers, member.tier), 1) as tier,
                    coalesce(running.jobs, 0)::int as running, bucket.spent, bucket.spent_at,
                    case when q.has_groups then (select own from evenkeel._own_limits(q.id, named.key) own) end as own
                from unnest(group_keys) with ordinality named(key, place)
                full join (
                    select * from evenkeel._tier_member m where cardinality(q.tiers) > 1 and m.group_key = any(group_keys) offset 0
                ) member on member.group_key = named.key
                full join (
                    select * from evenkeel._bucket b where b.group_key = any(group_keys) and b.queue_id = q.id offset 0
                ) bucket on bucket.group_key = named.key
                full join (
                    select r.group_key, count(*) as jobs from evenkeel._running r
                    where r.group_key = any(array_remove(group_keys, '')) and r.queue_id = q.id group by r.group_key
                ) running on running.group_key = named.key
                offset 0
            ) g
            offset 0
        ) g
        offset 0
    ) g, lateral (
        select case when g.paused or g.concurrency = 0 then 'infinity' else greatest(g.snoozed_until, g.throttled_until) end as until
    ) held
$$;
