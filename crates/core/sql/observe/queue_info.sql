-- A row of the view `queues`, but for the name, from one of _queues_in_use. No count but that of running jobs reads more than `cap` rows.
create or replace function evenkeel._queue_info(queue text, in_use record)
returns table (
    scheduled bigint, ready bigint, running bigint, succeeded bigint, dead bigint, cancelled bigint,
    oldest_wait_seconds float8, demand bigint, groups_at_limit bigint, lower_bounds text[],
    is_paused boolean, throttled_until timestamptz, workers bigint, unserved_kinds text[],
    concurrency int, concurrency_source text, declared_concurrency int,
    rate jsonb, rate_source text, declared_rate jsonb,
    group_concurrency int, group_concurrency_source text, declared_group_concurrency int,
    group_rate jsonb, group_rate_source text, declared_group_rate jsonb,
    last_died_at timestamptz, suspended bigint, held_back jsonb, max_waiting int, max_waiting_source text, declared_max_waiting int
)
language plpgsql stable rows 1 as $$
#variable_conflict use_variable
declare
    cap constant int := 10000;
    now timestamptz := clock_timestamp();
    q evenkeel._queue := evenkeel._queue_row(queue);
    wanted record;
    at_limit record;
    oldest timestamptz;
    causes record;
begin
    select count(*), min(j.run_at) into ready, oldest
    from (
        select j.run_at from unnest(in_use.every) s(stream), lateral (
            select j.run_at from evenkeel._ready j
            where j.lane between s.stream and evenkeel._past(s.stream) order by j.lane limit cap + 1
        ) j
        limit cap + 1
    ) j;
    if ready > cap then
        oldest := least(oldest, (select min(j.run_at) from evenkeel._eldest(queue, 1000) j));
    end if;
    oldest_wait_seconds := greatest(date_part('epoch', now - oldest), 0);

    scheduled := (select count(*) from (
        select from evenkeel._scheduled j where j.queue = q.name and j.run_at < evenkeel._never() order by j.run_at limit cap + 1) j);
    running := (select count(*) from evenkeel._running j where j.queue_id = q.id);
    suspended := evenkeel._count_suspended(queue, cap + 1);
    causes := evenkeel._held_back(q, in_use.every, in_use.unserved_kinds, ready <= cap, now);
    if scheduled + ready + running > 0 then
        wanted := evenkeel._queue_demand(queue, in_use.open);
        at_limit := evenkeel._groups_at_limit(q, in_use.every, now);
    else
        select 0::bigint as jobs, true as is_exact into wanted;
        select '{}'::text[] as keys, true as is_exact into at_limit;
    end if;
    select f.jobs[1], f.jobs[2], f.jobs[3] into succeeded, dead, cancelled
    from (
        select array_agg((
            select count(*) from (
                select from evenkeel._finished j where j.queue = q.name and j.state = s.state order by j.finished_at limit cap + 1
            ) j)) as jobs
        from unnest('{succeeded,dead,cancelled}'::evenkeel._final_state[]) s(state)
    ) f;

    return query
    select least(scheduled, cap), least(ready, cap), running, least(succeeded, cap), least(dead, cap), least(cancelled, cap),
        oldest_wait_seconds, wanted.jobs, cardinality(at_limit.keys)::bigint,
        array_remove(array[
            case when scheduled > cap then 'scheduled' end, case when ready > cap then 'ready' end,
            case when succeeded > cap then 'succeeded' end, case when dead > cap then 'dead' end,
            case when cancelled > cap then 'cancelled' end, case when ready > cap then 'oldest_wait_seconds' end,
            case when suspended > cap then 'suspended' end, case when not causes.is_exact then 'held_back' end,
            case when not wanted.is_exact then 'demand' end, case when not at_limit.is_exact then 'groups_at_limit' end
        ], null),
        q.paused, (evenkeel._admit_queue(q, now)).throttled_until,
        in_use.workers, in_use.unserved_kinds,
        whole.concurrency, whole.concurrency_source, whole.declared_concurrency, whole.rate, whole.rate_source, whole.declared_rate,
        each.concurrency, each.concurrency_source, each.declared_concurrency, each.rate, each.rate_source, each.declared_rate,
        evenkeel._last_died_at(queue), least(suspended, cap), causes.jobs, quota.*
    from evenkeel._limits_of(q.id, true, null, null) whole, evenkeel._limits_of(q.id, false, null, null) each, evenkeel._quota_of(q.id, null, null) quota;
end $$;
call evenkeel._pin_plans('evenkeel._queue_info');
