-- Refuses new jobs for a group that already has as many waiting as its quota allows.

-- Refuses these new jobs if they would take a group past its quota. It counts what the caller can see and takes no lock, so no
-- producer waits for another. The jobs that we enqueue ourselves, and a job's children, are never refused.
create or replace function evenkeel._enforce_quotas(queues text[], group_keys text[], options jsonb[]) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    q record;
    over record;
begin
    for q in
        select stored.id, stored.name
        from (select distinct unnest(queues)) named(name), lateral (select * from evenkeel._queue stored where stored.name = named.name limit 1) stored
        where (select true from evenkeel._limit l where l.queue_id = stored.id and l.max_waiting is not null limit 1)
    loop
        -- One statement finds the streams and counts, so that it misses no job that is moving.
        with streams as materialized (select s.every from evenkeel._streams_in_use(q.name) s)
        select g.* into over
        from (
            select g.*, quota.max_waiting from (
                select j.group_key, count(*) as jobs from unnest(queues, group_keys, options) j(queue, group_key, options)
                where j.queue = q.name and j.group_key <> '' and (j.options ?| '{parent,dead_job,tick_us}') is not true group by j.group_key
            ) g
            left join lateral (select m.tier from evenkeel._tier_member m where m.group_key = g.group_key limit 1) m on true,
            evenkeel._quota_of(q.id, m.tier, g.group_key) quota
            where quota.max_waiting is not null offset 0
        ) g
        where g.jobs > g.max_waiting or exists (
            select from streams s, evenkeel._waiting_in(q.name, s.every, g.group_key) offset greatest(g.max_waiting - g.jobs, 0))
        limit 1;
        if found then
            raise sqlstate 'EK001' using message = format(
                'the group %s may have %s jobs waiting in the queue %s, and this call would give it more',
                to_json(over.group_key), over.max_waiting, to_json(q.name));
        end if;
    end loop;
end $$;

-- A row for each of a group's ready and scheduled jobs in a queue that has these streams.
create or replace function evenkeel._waiting_in(queue text, streams bytea[], group_key text) returns setof boolean
language sql stable as $$
    select true from unnest(streams) s(stream), lateral (
        select from evenkeel._ready j where j.lane between evenkeel._lane(s.stream, $3) and evenkeel._past_lane(s.stream, $3) order by j.lane
    ) j
    union all
    select true from evenkeel._scheduled_in($1, $3, null) j where not j.is_suspended
$$;
