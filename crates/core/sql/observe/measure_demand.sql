-- Counts the jobs of a queue that could start now if there were slots.

-- How many jobs of a queue could start now if there were slots. If it is not exact, there are at least so many.
--
-- This finds groups as a claim does, so those that are asleep cost nothing and hide nobody.
create or replace function evenkeel._queue_demand(queue text, streams bytea[], out jobs bigint, out is_exact boolean)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    most_jobs constant int := 10000;
    most_mail constant int := 2000;
    most_groups int := 1000;
    now timestamptz := clock_timestamp();
    q evenkeel._queue := evenkeel._queue_row(queue);
    outlook record := evenkeel._forecast_queue(q, now);
    mail tid[];
    has_all_mail boolean;
    group_keys text[];
    by_group jsonb;
    taken jsonb;
    with_uses record;
begin
    if outlook.room = 0 then
        select 0, true into jobs, is_exact;
        return;
    end if;

    -- Full groups need not be asleep. However many there are, they must not use up the look at the others.
    most_groups := most_groups + (select count(distinct r.group_key) from evenkeel._running r where r.queue_id = q.id);
    select coalesce(sum(m.entries), 0) <= most_mail, array_agg(m.place) filter (where m.earlier < most_mail) into has_all_mail, mail
    from (select m.*, sum(m.entries) over (rows unbounded preceding) - m.entries as earlier from (select * from evenkeel._unread_mail(q) limit most_mail + 1) m) m;
    group_keys := array(
        (select a.group_key from evenkeel._account a where a.book = q.book and a.vtime is null order by a.pool, a.group_key limit most_groups + 1)
        union (
            select a.group_key from evenkeel._account a where a.book = q.book and a.wake_at is null and a.vtime is not null and a.has_jobs
            order by a.wake_at, a.pool, a.vtime limit most_groups + 1)
        union (
            select a.group_key from evenkeel._account a where a.book = q.book and a.vtime is not null and a.has_jobs and a.wake_at <= now
            order by a.wake_at limit most_groups + 1)
        union select l.group_key from evenkeel._mail m, unnest(m.arrivals) l where m.ctid = any(mail)
        union select j.group_key from evenkeel._mail m, unnest(m.receipts) j where m.ctid = any(mail)
        -- Mail that is left unread must not hide a group.
        union select unnest(swept.group_keys) from (select * from evenkeel._list_ready_groups(streams, '', most_groups + 1) where not has_all_mail) swept
        union select jsonb_object_keys(outlook.due)
        union select jsonb_object_keys(outlook.lapsed)
        union select unnest(outlook.roused)
        limit most_groups + 1);

    by_group := evenkeel._streams_by_group(streams, cardinality(group_keys));
    select coalesce(sum(g.jobs), 0), jsonb_object_agg(g.group_key, g.jobs) into jobs, taken
    from (
        select startable.group_key, count(*) as jobs from (
            select g.group_key from evenkeel._forecast_group_rooms(q, group_keys, outlook.due, outlook.lapsed, now) g,
                evenkeel._could_start(queue, evenkeel._streams_of_group(streams, by_group, g.group_key), g.group_key, g.room, g.coming)
            limit least(outlook.room, most_jobs + 1)
        ) startable group by startable.group_key
    ) g;
    with_uses := evenkeel._could_start_with_uses(q, streams, by_group, group_keys, true, outlook, taken, least(outlook.room, most_jobs + 1) - jobs, now);
    jobs := jobs + with_uses.jobs;
    is_exact := jobs <= most_jobs
        and (jobs is not distinct from outlook.room or outlook.is_whole and with_uses.is_whole and cardinality(group_keys) <= most_groups);
    jobs := least(jobs, most_jobs);
end $$;

-- What upkeep and the next claim would make of a queue, if a worker came now.
--   room      how many jobs the queue's pause, cap and rate would let through, or null for any number
--   due       for each group, the jobs that would come into its lanes: those that are due or lapsed, and heads of sequences
--   due_uses  those that use resources instead, each as its `group_key` and its `uses`
--   lapsed    for each group, the running jobs whose lease has run out. Only a worker frees their slots
--   roused    the groups whose tier has changed, and whose sleeping lanes would be looked at again
--   is_whole  false if there were too many due jobs or notes to read
create or replace function evenkeel._forecast_queue(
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
        where j.ctid = any(array[stored.place]) and substr(j.lane, 1, 8) = evenkeel._behind_stream(evenkeel._stream(q.name, j.kind))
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

-- As _read_group_rooms, once upkeep has done what _forecast_queue found `due` and `lapsed`. `coming` counts the jobs that this makes ready.
create or replace function evenkeel._forecast_group_rooms(q evenkeel._queue, group_keys text[], due jsonb, lapsed jsonb, now timestamptz)
returns table (
    place bigint, group_key text, paused boolean, running int, snoozed_until timestamptz, throttled_until timestamptz,
    room bigint, coming int
)
language sql stable as $$
    select s.place, s.group_key, s.paused, s.running, s.snoozed_until, s.throttled_until,
        evenkeel._room(s.concurrency, greatest(s.running - coalesce((lapsed -> s.group_key)::int, 0), 0), s.rate, s.spent, s.held_until)::bigint,
        coalesce((due -> s.group_key)::int, 0)
    from evenkeel._read_group_rooms(q, group_keys, now) s
    offset 0
$$;

-- A row for each job of a group that uses no resource and could start now, if there were slots and its queue let it. Jobs are read only as
-- rows are asked for. `room` and `coming` are those of _forecast_group_rooms.
create or replace function evenkeel._could_start(queue text, streams bytea[], group_key text, room bigint, coming int)
returns table (could_start boolean)
language sql stable as $$
    select true from generate_series(1, coming)
    union all
    select true from unnest(streams) s(stream), lateral (
        -- Only a race leaves a job here that is not first in its sequence, so there are few to pass over.
        select j.id, j.options from evenkeel._ready j where j.lane = evenkeel._lane(s.stream, $3)
        order by j.priority desc, j.id limit room + 100
    ) j, evenkeel._is_next(j.id, $1, $3, j.options) n
    where n.is_next
    limit room
$$;

-- Whether a waiting job is first in its sequence, or has none.
create or replace function evenkeel._is_next(job_id bigint, queue text, group_key text, options jsonb) returns table (is_next boolean)
language sql stable as $$
    select case when options ? 'sequence_key'
        then $1 = (select h.job_id from evenkeel._sequence_head(evenkeel._sequence_of(queue, group_key, options)) h) else true end
$$;
