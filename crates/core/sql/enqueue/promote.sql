-- Makes scheduled jobs ready when they fall due, and has the other moves between the two tables of waiting jobs.

-- Makes a batch of each queue's due jobs ready, and returns how many. Groups take turns.
create or replace function evenkeel._promote_due_jobs(queues text[]) returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    queue_name text;
    places tid[];
    jobs refcursor;
    job_ids bigint[];
begin
    for queue_name in
        select q.name from unnest(queues) q(name)
        where (select s.run_at from evenkeel._scheduled s where s.queue = q.name order by s.run_at limit 1) <= now
    loop
        places := evenkeel._due_in_turn(
            'select ctid as place, group_key, run_at as due_at, pg_column_size(payload) as size
            from evenkeel._scheduled where queue = $1',
            queue_name, now, 1000);
        -- Only a payload that is in its job's row moves.
        open jobs no scroll for
            select j.id, evenkeel._json_bytes(j.payload)
            from unnest(places) due(place), lateral (select * from evenkeel._scheduled s where s.ctid = due.place offset 0) j;
        job_ids := job_ids || (evenkeel._fill_batch(jobs)).ids;
    end loop;
    return case when job_ids is null then 0 else evenkeel._make_ready(job_ids) end;
end $$;

-- Makes these scheduled jobs ready, and returns how many. The caller has locked their rows.
create or replace function evenkeel._make_ready(job_ids bigint[]) returns int
language plpgsql as $$
declare
    promoted int;
begin
    with due as (
        delete from evenkeel._scheduled j where j.id = any(job_ids) returning j.*
    ), ready as (
        insert into evenkeel._ready (lane, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload)
        select evenkeel._ready_lane(j.queue, j.kind, j.group_key, j.options ? 'sequence_key', j.options),
            j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
        from due j
    ), noted as (
        -- The next claim brings forward those that are first in their sequences.
        insert into evenkeel._note (queue, news, sequence)
        select distinct j.queue, 'joined_sequence'::evenkeel._news, evenkeel._sequence_of(j.queue, j.group_key, j.options)
        from due j where j.options ? 'sequence_key'
    ), announced as materialized (
        select count(*) as jobs, evenkeel._announce(j.queue) from due j group by j.queue
    )
    select coalesce(sum(a.jobs), 0) into promoted from announced a;
    return promoted;
end $$;

-- Makes the ready jobs in these rows scheduled again, for this time or else the one they have. The caller has locked them.
create or replace function evenkeel._make_scheduled(places tid[], due_at timestamptz) returns void
language plpgsql as $$
begin
    with taken as (
        delete from evenkeel._ready j where j.ctid = any(places) returning j.*
    )
    insert into evenkeel._scheduled (id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload)
    select j.id, j.created_at, coalesce(due_at, j.run_at), j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
    from taken j;
end $$;

-- Stores as waiting a job whose row the caller has deleted, and which `was` in another queue, group or sequence, or had
-- another payload or time. In a new sequence it takes the place that its id gives it.
create or replace function evenkeel._requeue_job(was evenkeel._scheduled, job evenkeel._scheduled, notify boolean) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    old_sequence bytea := evenkeel._sequence_of(was.queue, was.group_key, was.options);
    changes_sequence boolean := old_sequence is distinct from evenkeel._sequence_of(job.queue, job.group_key, job.options);
    behind boolean;
begin
    if changes_sequence and old_sequence is not null then
        delete from evenkeel._sequence s where s.ctid = (select member.place from evenkeel._sequence_member(old_sequence, job.id) member);
        insert into evenkeel._note (queue, news, sequence) values (was.queue, 'left_sequence', old_sequence);
        perform evenkeel._announce(was.queue) where notify;
    end if;
    if job.options ? 'sequence_key' and (changes_sequence or job.run_at <= now) then
        behind := (evenkeel._join_sequences(array[job.id], array[job.queue], array[job.group_key], array[job.options]))[1];
    end if;

    if job.run_at <= now then
        insert into evenkeel._ready (lane, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload)
        select evenkeel._ready_lane(job.queue, job.kind, job.group_key, behind, job.options),
            job.id, job.created_at, job.run_at, job.attempt, job.rescues, job.priority,
            job.queue, job.kind, job.group_key, job.options, job.payload;
        perform evenkeel._announce(job.queue) where notify;
    else
        insert into evenkeel._scheduled (id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload)
        select job.id, job.created_at, job.run_at, job.attempt, job.rescues, job.priority,
            job.queue, job.kind, job.group_key, job.options, job.payload;
        -- Upkeep already watches a job that was scheduled in this queue.
        perform evenkeel._announce_due(job.queue, job.run_at) where notify and (was.run_at <= now or was.queue <> job.queue);
    end if;
end $$;
