-- Gives a waiting job, which the caller has locked, the payload and the deadline of a duplicate, and pushes its time.
-- Returns that time.
create or replace function evenkeel._debounce(job_id bigint, payload text, wanted timestamptz, duplicate jsonb)
returns timestamptz
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    job record;
    run_at timestamptz;
    options jsonb;
begin
    -- The caller's lock still lets others update the row, which moves it.
    loop
        select * into strict job from evenkeel._locate(job_id);
        exit when job.state = 'scheduled';
        perform from evenkeel._ready j where j.ctid = job.place for update;
        exit when found;
    end loop;

    run_at := evenkeel._pushed(job.created_at, job.run_at, wanted, duplicate);
    options := evenkeel._with_deadline_of(job.options, duplicate);
    if job.options ? 'deadline' then
        delete from evenkeel._deadline d where d.job_id = job_id;
    end if;
    if options ?| '{deadline, deadline_ms}' then
        options := (evenkeel._set_deadlines(now, array[job_id], array[run_at], array[options]))[1];
    end if;

    if job.state = 'scheduled' then
        update evenkeel._scheduled j set payload = payload::json, options = options, run_at = run_at where j.id = job_id;
    elsif run_at <= now then
        update evenkeel._ready j set payload = payload::json, options = options where j.ctid = job.place;
    else
        with ready as (
            delete from evenkeel._ready j where j.ctid = job.place returning j.*
        )
        insert into evenkeel._scheduled (id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select j.id, j.created_at, run_at, options, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, payload::json
        from ready j;
    end if;
    return run_at;
end $$;
