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
    outlook record := evenkeel._outlook(q, now);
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
        union select unnest(swept.group_keys) from (select * from evenkeel._sweep(streams, '', most_groups + 1) where not has_all_mail) swept
        union select jsonb_object_keys(outlook.due)
        union select jsonb_object_keys(outlook.lapsed)
        union select unnest(outlook.roused)
        limit most_groups + 1);

    by_group := evenkeel._streams_by_group(streams, cardinality(group_keys));
    select coalesce(sum(g.jobs), 0), jsonb_object_agg(g.group_key, g.jobs) into jobs, taken
    from (
        select startable.group_key, count(*) as jobs from (
            select g.group_key from evenkeel._prospects(q, group_keys, outlook.due, outlook.lapsed, now) g,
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
call evenkeel._pin_plans('evenkeel._queue_demand');
