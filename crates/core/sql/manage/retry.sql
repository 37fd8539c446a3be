-- Makes those of these jobs that are dead or cancelled ready again, with all their attempts and no deadline, and returns their ids.
-- In a sequence, each takes the place that its id gives it. One whose prerequisites had not let it start waits for them again.
-- The caller has locked their rows.
create or replace function evenkeel._retry(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    retried record;
    behind bigint[];
begin
    select array_agg(j.id) as ids, array_agg(j.queue) as queues, array_agg(j.group_key) as group_keys, array_agg(j.options) as options
    into retried from evenkeel._finished j where j.id = any(job_ids) and j.state <> 'succeeded';
    if retried.ids is null then
        return '{}';
    end if;
    behind := array(
        select j.id
        from unnest(retried.ids, evenkeel._join_sequences(retried.ids, retried.queues, retried.group_keys, retried.options)) j(id, behind)
        where j.behind);
    -- Their ends may have left these behind.
    delete from evenkeel._deadline d where d.job_id = any(retried.ids);
    perform evenkeel._release_keys(retried.ids);

    with revived as (
        delete from evenkeel._finished j where j.id = any(retried.ids) returning j.*, j.options @> '{"waits": [""]}' as awaits_prerequisites
    ), suspended as (
        insert into evenkeel._scheduled (id, created_at, run_at, options, priority, queue, kind, group_key, payload)
        select j.id, j.created_at, evenkeel._never(), j.options - 'deadline', j.priority, j.queue, j.kind, j.group_key, j.payload
        from revived j where j.awaits_prerequisites
    )
    insert into evenkeel._ready (lane, id, created_at, run_at, options, priority, queue, kind, group_key, payload)
    select evenkeel._ready_lane(j.queue, j.kind, j.group_key, j.id = any(behind), j.options),
        j.id, j.created_at, now, nullif(j.options - '{deadline,waits}'::text[], '{}'), j.priority, j.queue, j.kind, j.group_key, j.payload
    from revived j where j.awaits_prerequisites is not true;
    perform evenkeel._retry_trees(retried.ids);

    perform evenkeel._announce(q.name) from (select distinct unnest(retried.queues)) q(name);
    return retried.ids;
end $$;
