-- All that decides whether a group may start a job now. Claims, explanations and views go by this alone.
--   running      counted only under a limit
--   spent        how much of its burst is not yet refilled
--   held_until   set while no job's end could make room: it is paused, snoozed, throttled or limited to 0
--   room         how many jobs may start
-- Jobs without a group, whose key is '', are never held back. `offset 0` keeps each step from being computed twice.
create or replace function evenkeel._standing(q evenkeel._queue, group_key text, now timestamptz)
returns table (
    concurrency int, rate evenkeel._rate, weight int, paused boolean, running int, spent float8,
    snoozed_until timestamptz, throttled_until timestamptz, held_until timestamptz, room int
)
language sql stable as $$
    select g.*, held.until,
        case when held.until is not null then 0 else greatest(least(
            g.concurrency - coalesce(g.running, 0), floor((g.rate).burst - g.spent + 1e-9)), 0)::int end
    from (
        select terms.*,
            case when terms.concurrency < 2147483647 then (
                select count(*)::int from evenkeel._running r where r.group_key = $2 and r.queue_id = q.id
            ) end as running,
            evenkeel._spent(terms.rate, bucket.spent, bucket.spent_at, now) as spent,
            (select max(s.until) filter (where s.until > now) from evenkeel._snooze s
                where s.queue_id = q.id and s.group_key = $2) as snoozed_until,
            nullif(greatest(evenkeel._next_claim_at(terms.rate, bucket.spent, bucket.spent_at), now), now) as throttled_until
        from (
            select case when $2 = '' then 2147483647 else coalesce(own.concurrency, q.tier_concurrencies[tier.place]) end as concurrency,
                case when $2 = '' or (own.rate).claims = 2147483647 then null else coalesce(own.rate, q.tier_rates[tier.place]) end as rate,
                coalesce(own.weight, q.tier_weights[tier.place]) as weight,
                own.paused is true as paused
            from (
                select coalesce(case when cardinality(q.tiers) > 1 then (
                    select array_position(q.tiers, m.tier) from evenkeel._tier_member m where m.group_key = $2
                ) end, 1) as place offset 0
            ) tier
            left join (select * from evenkeel._own_limits(q.id, $2) where q.has_groups) own on true
            offset 0
        ) terms
        left join lateral (
            select b.spent, b.spent_at from evenkeel._bucket b
            where (terms.rate).claims is not null and b.queue_id = q.id and b.group_key = $2 limit 1
        ) bucket on true
        offset 0
    ) g, lateral (
        select case when g.paused or g.concurrency = 0 then 'infinity' else greatest(g.snoozed_until, g.throttled_until) end as until
    ) held
$$;
