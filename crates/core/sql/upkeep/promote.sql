-- Makes a batch of each queue's due jobs ready, and returns how many. Groups take turns.
create or replace function evenkeel._promote(queues text[]) returns int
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
call evenkeel._pin_plans('evenkeel._promote');

-- Makes these scheduled jobs ready, and returns how many. The caller has locked their rows.
create or replace function evenkeel._make_ready(job_ids bigint[]) returns int
language plpgsql as $$
declare
    promoted int;
begin
    with due as (
        delete from evenkeel._scheduled j where j.id = any(job_ids) returning j.*
    ), ready as (
        insert into evenkeel._ready select evenkeel._ready_lane(j.queue, j.kind, j.group_key, j.options ? 'sequence_key', j.options), j.* from due j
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
