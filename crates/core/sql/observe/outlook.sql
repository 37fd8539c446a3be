-- What upkeep and the next claim would make of a queue, if a worker came now.
--   room      how many jobs the queue's pause, cap and rate would let through, or null for any number
--   due       for each group, the jobs that would come into its lanes: those that are due or lapsed, and heads of sequences
--   due_uses  those that use resources instead, each as its `group_key` and its `uses`
--   lapsed    for each group, the running jobs whose lease has run out. Only a worker frees their slots
--   roused    the groups whose tier has changed, and whose sleeping lanes would be looked at again
--   is_whole  false if there were too many due jobs or notes to read
create or replace function evenkeel._outlook(
    q evenkeel._queue, now timestamptz,
    out room int, out due jsonb, out due_uses jsonb, out lapsed jsonb, out roused text[], out is_whole boolean
)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    most_jobs constant int := 10000;
    most_notes constant int := 2000;
    live_workers bigint[] := array(select w.id from evenkeel._worker w where evenkeel._holds_lease(w, now));
    leased int;
begin
    select coalesce(sum(g.jobs - g.lapsed), 0), jsonb_object_agg(g.group_key, g.lapsed) filter (where g.lapsed > 0)
    into leased, lapsed
    from (
        select r.group_key, count(*) as jobs,
            count(*) filter (where evenkeel._is_lapsed(r, live_workers, now)) as lapsed
        from evenkeel._running r where r.queue_id = q.id and r.era is not null group by r.group_key
    ) g;
    room := least(q.concurrency - leased, (evenkeel._admit_queue(q, now)).rate_room);
    if q.paused or room < 0 then
        room := 0;
    end if;

    with scheduled as materialized (
        select j.id, j.group_key, j.options from evenkeel._scheduled j
        where j.queue = q.name and j.run_at <= now order by j.run_at limit most_jobs + 1
    ), notes as materialized (
        select n.sequence, n.group_keys from evenkeel._note n where n.queue = q.name order by n.news limit most_notes + 1
    ), coming as (
        select j.group_key, j.options -> 'uses' as uses from scheduled j, evenkeel._is_next(j.id, q.name, j.group_key, j.options) n where n.is_next
        union all
        select r.group_key, r.options -> 'uses' from evenkeel._running r
        where lapsed is not null and r.queue_id = q.id and evenkeel._is_lapsed(r, live_workers, now)
        union all
        select j.group_key, j.options -> 'uses'
        from (select distinct n.sequence from notes n where n.sequence is not null) n,
            evenkeel._sequence_head(n.sequence) head, evenkeel._ready_row(head.job_id) stored, evenkeel._ready j
        where j.ctid = any(array[stored.place]) and substr(j.lane, 1, 8) = evenkeel._behind(evenkeel._stream(q.name, j.kind))
    )
    select (select jsonb_object_agg(g.group_key, g.jobs) from (select c.group_key, count(*) as jobs from coming c where c.uses is null group by 1) g),
        (select jsonb_agg(c) from coming c where c.uses is not null),
        array(select unnest(n.group_keys) from notes n limit most_notes + 1),
        (select count(*) from scheduled) <= most_jobs and (select count(*) from notes) <= most_notes
    into due, due_uses, roused, is_whole;
    is_whole := is_whole and cardinality(roused) <= most_notes;
end $$;

create or replace function evenkeel._is_lapsed(job evenkeel._running, live_workers bigint[], now timestamptz) returns boolean
language sql immutable as $$
    select coalesce(job.expires_at <= now, job.worker_id <> all(live_workers))
$$;
