-- Makes those of these jobs that are dead or cancelled ready again, with all their attempts, and returns their ids.
-- The caller has locked their rows.
create or replace function evenkeel._retry(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    retried bigint[];
    queues text[];
begin
    with revived as (
        delete from evenkeel._finished j where j.id = any(job_ids) and j.state <> 'succeeded' returning j.*
    ), ready as (
        insert into evenkeel._ready (lane, id, created_at, run_at, options, priority, queue, kind, group_key, payload)
        select evenkeel._ready_lane(j.queue, j.kind, j.group_key, false),
            j.id, j.created_at, now, j.options, j.priority, j.queue, j.kind, j.group_key, j.payload
        from revived j
    )
    select coalesce(array_agg(j.id), '{}'), array_agg(distinct j.queue) into retried, queues from revived j;

    perform evenkeel._announce(q.name, null) from unnest(queues) q(name);
    return retried;
end $$;
