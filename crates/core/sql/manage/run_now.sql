-- Makes those of these jobs that are scheduled due, for _promote to move, and returns their ids.
-- The caller has locked their rows.
create or replace function evenkeel._run_now(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    due bigint[];
    queues text[];
begin
    with hastened as (
        update evenkeel._scheduled j set run_at = least(j.run_at, now)
        where j.id = any(job_ids) and not evenkeel._is_suspended(j.options) returning j.id, j.queue
    )
    select coalesce(array_agg(j.id), '{}'), array_agg(distinct j.queue) into due, queues from hastened j;

    perform evenkeel._announce_due(q.name, now) from unnest(queues) q(name);
    return due;
end $$;
