-- Says why a job is not running.

-- Why a job is not running: every reason that holds, the most decisive first, each with its figures. There are no rows
-- if there is no such job. Being stable, this sees one snapshot, and so cannot miss a job that moves between tables.
create or replace function evenkeel.explain(id bigint) returns table (reason text, details jsonb)
language plpgsql stable set timezone = 'UTC' as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    job record;
begin
    select * into job from evenkeel._job_row(id);
    if not found then
        return;
    elsif job.finished_at is not null then
        return query select 'finished', jsonb_build_object('state', job.state, 'at', job.finished_at);
    elsif job.state = 'running' then
        return query
        select 'running', jsonb_build_object(
            'since', r.started_at, 'worker', w.name, 'lease_expires_at', coalesce(r.expires_at, w.expires_at),
            'is_lapsed', coalesce(r.expires_at <= now, not evenkeel._holds_lease(w, now), true), 'is_stopping', r.cancelling)
        from evenkeel._running r left join evenkeel._worker w on w.id = r.worker_id where r.id = id;
    else
        return query select * from evenkeel._wait_reasons(id, job.options -> 'waits') union all select * from evenkeel._list_wait_causes(
            id, evenkeel._queue_row(job.queue), job.kind, job.group_key, job.options,
            case when job.state = 'scheduled' then job.run_at end, now);
        if not found then
            return query
            with serving as materialized (
                select w.id, w.slots from evenkeel._worker w
                where evenkeel._stream(job.queue, job.kind) = any(w.streams) and evenkeel._holds_lease(w, now)
            )
            select 'awaiting_slot', jsonb_build_object('workers', count(*), 'slots', sum(w.slots), 'running', (
                select count(*) from evenkeel._running r where r.era is not null and r.worker_id = any(array(select w.id from serving w))))
            from serving w;
        end if;
        return query
        select 'in_line', jsonb_build_object('ahead', least(ahead.jobs, 1000), 'is_exact', ahead.jobs <= 1000)
        from evenkeel._count_ahead(id) ahead(jobs) where ahead.jobs > 0 and not exists (
            select from evenkeel._is_next(id, job.queue, job.group_key, job.options) n where not n.is_next);
    end if;
end $$;

-- All that keeps a waiting job from being claimed, in the order in which `explain` gives it.
create or replace function evenkeel._list_wait_causes(
    job_id bigint, q evenkeel._queue, kind text, group_key text, options jsonb, due_at timestamptz, now timestamptz
) returns table (reason text, details jsonb)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    tier text := (select m.tier from evenkeel._tier_member m where m.group_key = group_key);
    deadline timestamptz := options ->> 'deadline';
    head bigint := coalesce(evenkeel._unmoved_member(q.name, kind, group_key, options),
        (select h.job_id from evenkeel._sequence_head(evenkeel._sequence_of(q.name, group_key, options)) h));
    queue_running int := (select count(*) from evenkeel._running r where q.concurrency is not null and r.queue_id = q.id and r.era is not null);
    queue_throttled_until timestamptz := (evenkeel._admit_queue(q, now)).throttled_until;
    standing record;
    whole record;
    served record;
begin
    select * into standing from evenkeel._read_group_room(q, group_key, now);
    select * into whole from evenkeel._limits_of(q.id, true, null, null);
    select count(*) > 0 as queue, bool_or(evenkeel._stream(q.name, kind) = any(w.streams)) as kind into served
    from evenkeel._worker w where q.id = any(w.queue_ids) and evenkeel._holds_lease(w, now);

    return query
    select 'past_deadline', jsonb_build_object('deadline', deadline) where deadline <= now
    union all select 'not_due', jsonb_build_object('until', due_at, 'cause', evenkeel._delay_cause(j.options, j.attempt, j.rescues))
        from evenkeel._job_row(job_id) j where due_at > now
    union all select 'suspect', jsonb_build_object('rescues', j.rescues)
        from evenkeel._job_row(job_id) j where due_at > now and evenkeel._is_suspect(j.rescues)
    union all (select 'group_held', jsonb_build_object('name', h.name, 'since', h.since) from evenkeel._hold h where h.group_key = group_key order by h.name)
    union all select 'queue_paused', null where q.paused
    union all select 'group_paused', null where standing.paused
    union all select 'queue_unserved', jsonb_build_object('queue', q.name) where not served.queue
    union all select 'kind_unserved', jsonb_build_object('kind', kind) where not served.kind
    union all select 'behind', jsonb_build_object('job', head, 'state', j.state, 'sequence', options ->> 'sequence_key')
        from evenkeel._job_row(head) j where head <> job_id
    union all select 'gathering', jsonb_build_object('until', min(r.due_at)) from evenkeel._recheck r
        where (r.gathering).lane = (select j.lane from evenkeel._ready_row(job_id) j) having min(r.due_at) > now
    union all select 'group_snoozed', jsonb_build_object('until', standing.snoozed_until) where standing.snoozed_until is not null
    union all select 'group_at_limit', evenkeel._limit_details(q.id, tier, group_key, standing.running) where standing.running >= standing.concurrency
    union all select 'queue_at_limit', jsonb_build_object(
            'limit', q.concurrency, 'source', whole.concurrency_source, 'running', queue_running,
            'holders', array(select r.id from evenkeel._running r where r.queue_id = q.id and r.era is not null order by r.started_at, r.id limit 20))
        where queue_running >= q.concurrency
    union all select 'group_throttled', jsonb_build_object(
            'until', standing.throttled_until, 'rate', standing.rate, 'source', own.rate_source, 'tier', tier)
        from evenkeel._limits_of(q.id, false, tier, group_key) own where standing.throttled_until is not null
    union all select 'queue_throttled', jsonb_build_object('until', queue_throttled_until, 'rate', q.rate, 'source', whole.rate_source)
        where queue_throttled_until is not null;
    if options ? 'uses' then
        return query select * from evenkeel._list_resource_wait_causes(evenkeel._ready_lane(q.name, kind, group_key, false, options), options -> 'uses', now);
    end if;
end $$;

create or replace function evenkeel._limit_details(queue_id int, tier text, group_key text, running int) returns jsonb
language sql stable as $$
    select jsonb_build_object('limit', own.concurrency, 'source', own.concurrency_source, 'tier', $2, 'running', $4, 'holders', array(
        select r.id from evenkeel._running r where r.group_key = $3 and r.queue_id = $1 and r.era is not null order by r.started_at, r.id limit 20))
    from evenkeel._limits_of($1, false, $2, $3) own
$$;

-- Why a scheduled job has its time. A snooze and an edit leave word of that, until the next attempt ends.
create or replace function evenkeel._delay_cause(options jsonb, attempt int, rescues int) returns text
language sql immutable as $$
    select coalesce(options ->> 'delay_cause', case when attempt + rescues > 0 then 'backoff' else 'delay' end)
$$;

-- Up to 1,001 of the ready jobs of a job's group that go before it.
create or replace function evenkeel._count_ahead(job_id bigint) returns bigint
language sql stable as $$
    select least(count(*), 1001)
    from evenkeel._ready_row(job_id) stored, lateral (select * from evenkeel._ready j where j.ctid = stored.place offset 0) own,
        evenkeel._streams_in_use(own.queue) streams, unnest(streams.open) s(stream), lateral (
            select j.priority, j.id from evenkeel._ready j
            where j.lane between evenkeel._lane(s.stream, own.group_key) and evenkeel._past_lane(s.stream, own.group_key)
            order by j.lane, j.priority desc, j.id limit 1001
        ) j
    where j.priority > own.priority or (j.priority = own.priority and j.id < own.id)
$$;

-- All that its resources have against a waiting job whose flow has this lane, in the order in which `explain` gives it.
create or replace function evenkeel._list_resource_wait_causes(lane bytea, uses jsonb, now timestamptz) returns table (reason text, details jsonb)
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return query
    with keys as materialized (
        select k.*, m.tier, l.concurrency_source, l.rate_source, jsonb_build_object('resource', k.resource, 'key', k.key) as names,
            (select q.paused from evenkeel._queue q where q.id = k.resource_id) as is_wholly_paused,
            evenkeel._refilled_for(k.cost, k.rate, k.spent, k.throttled_until, now) as refilled_at
        from evenkeel._read_use_rooms(uses, now) k
        left join lateral (select * from evenkeel._tier_member m where m.group_key = k.key limit 1) m on true,
        evenkeel._resource_limits_of(k.resource_id, m.tier, k.key) l
    ), reasons(rank, reason, details) as (
        select distinct 1, 'resource_undefined', k.names - 'key' from keys k where not k.is_defined
        union all select 2, 'cost_too_high', k.names || jsonb_build_object('cost', k.cost, 'most', k.most_cost, 'is_burst', k.most_cost <> k.concurrency)
            from keys k where k.cost > k.most_cost
        union all (select distinct on (k.resource, case when not k.is_wholly_paused then k.key end)
            3, 'resource_paused', k.names || jsonb_build_object('is_whole', k.is_wholly_paused) from keys k where k.paused)
        union all select 4, 'resource_snoozed', k.names || jsonb_build_object('until', k.snoozed_until) from keys k where k.snoozed_until is not null
        union all select 5, 'resource_at_limit', k.names || jsonb_build_object(
                'cost', k.cost, 'limit', k.concurrency, 'source', k.concurrency_source, 'tier', k.tier, 'in_use', k.running, 'holders', array(
                    select h.job_id from evenkeel._holding h where h.key = k.key and h.resource_id = k.resource_id order by h.since, h.job_id limit 20))
            from keys k where k.cost <= k.most_cost and k.cost > k.concurrency - k.running
        union all select 6, 'resource_throttled', k.names || jsonb_build_object(
                'cost', k.cost, 'until', k.refilled_at, 'rate', k.rate, 'source', k.rate_source, 'tier', k.tier)
            from keys k where k.cost <= k.most_cost and k.refilled_at is not null
        union all select 7, 'resource_reserved', k.names || jsonb_build_object('job', j.id)
            from keys k, lateral (
                -- Flows with a grant come before those in line, and this job's own before the others.
                select ahead.lane from (
                    select (w.lane <> lane)::int - 2 as place, w.lane from evenkeel._waiter w
                    where w.resource_id = k.resource_id and w.key = k.key and w.granted_until > now and (w.lane = lane or k.cost > k.room - k.granted)
                    union all select l.place, (l.waiter).lane
                    from evenkeel._read_line(k.resource_id, k.key, now) with ordinality l(stored_at, waiter, used, place)
                    -- A flow that has no place passes those that have one, even if it has yet to join the line.
                    where (select bool_or(h.lane = lane) or not bool_or(h.lane = (l.waiter).lane)
                        from evenkeel._holding h where h.key = k.key and h.resource_id = k.resource_id) is not false
                ) ahead order by ahead.place limit 1
            ) first, evenkeel._first_in(first.lane) j
            where k.cost <= k.room and first.lane <> lane
    )
    select r.reason, r.details from reasons r order by r.rank, r.details ->> 'resource' collate "C", r.details ->> 'key' collate "C";
end $$;
