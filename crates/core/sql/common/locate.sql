-- Where the unfinished job with this id is. One statement reads all three tables, so it misses no job that is moving.
create or replace function evenkeel._locate(job_id bigint) returns table (
    state text, place tid, created_at timestamptz, run_at timestamptz, attempt int, queue text, options jsonb
)
language sql stable as $$
    select 'ready', j.ctid, j.created_at, j.run_at, j.attempt, j.queue, j.options
    from evenkeel._ready j where j.ctid = (select r.place from evenkeel._ready_row(job_id) r)
    union all
    select 'scheduled', j.ctid, j.created_at, j.run_at, j.attempt, j.queue, j.options
    from evenkeel._scheduled j where j.id = job_id
    union all
    select 'running', j.ctid, j.created_at, j.run_at, j.attempt, j.queue, j.options
    from evenkeel._running j where j.id = job_id
    limit 1
$$;
