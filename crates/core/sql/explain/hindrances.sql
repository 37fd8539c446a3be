-- All that keeps a waiting job from being claimed, in the order in which `explain` gives it.
create or replace function evenkeel._hindrances(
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
    select * into standing from evenkeel._standing(q, group_key, now);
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
        return query select * from evenkeel._resource_hindrances(evenkeel._ready_lane(q.name, kind, group_key, false, options), options -> 'uses', now);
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
