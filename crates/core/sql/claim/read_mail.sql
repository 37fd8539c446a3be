-- Tells a claim which jobs have become ready, and which have ended, since the last one.
--
-- Producers and finishes never wait for a queue's lock. They only insert mail, which the next holder of the lock reads and deletes.

create or replace function evenkeel._unread_mail(q evenkeel._queue) returns table (place tid, xid xid8, entries int)
language sql stable as $$
    select m.ctid, m.xid, m.entries
    from (select unnest(case when q.mail_server_started_at = pg_postmaster_start_time() then q.mail_xids else '{0}' end)) first(xid), lateral (
        select m.ctid, m.xid, m.entries from evenkeel._mail m
        where m.queue = q.name and m.xid between first.xid and case when first.xid < q.mail_xids[cardinality(q.mail_xids)]
            and q.mail_server_started_at = pg_postmaster_start_time() then first.xid else '9223372036854775807' end
        order by m.xid offset 0
    ) m
$$;

create or replace function evenkeel._has_mail(q evenkeel._queue) returns boolean
language plpgsql stable as $$
begin
    return (select true from evenkeel._unread_mail(q) limit 1);
end $$;

-- Acts on a batch of the queue's mail. The claimer is behind if there may be more.
create or replace function evenkeel._read_mail(inout claimer evenkeel._claimer, q evenkeel._queue, out is_behind boolean)
language plpgsql as $$
declare
    letter record;
    places tid[];
    entries int := 0;
    arrivals evenkeel._arrival[];
    receipts evenkeel._receipt[];
begin
    for letter in select * from evenkeel._unread_mail(q) loop
        places := places || letter.place;
        entries := entries + letter.entries;
        exit when entries >= 5000;
    end loop;
    with read as (delete from evenkeel._mail m where m.ctid = any(places) returning m.arrivals, m.receipts)
    select array(select unnest(m.arrivals) from read m), array(select unnest(m.receipts) from read m) into arrivals, receipts;

    if receipts <> '{}' then
        perform evenkeel._read_receipts(q, receipts);
        claimer.has_order := true;
    end if;
    if arrivals <> '{}' then
        claimer.has_order := evenkeel._open_accounts(q, arrivals, claimer.kinds[:100], claimer.pool) or claimer.has_order;
    end if;
    claimer.has_mail := false;
    is_behind := entries >= 5000;
end $$;

-- Gives each of these lanes to its group's account, and returns whether any of those is not in the ring. `kinds` are known to be of `pool`.
create or replace function evenkeel._open_accounts(q evenkeel._queue, arrivals evenkeel._arrival[], kinds text[], pool int) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    has_order boolean;
    flows evenkeel._arrival[];
begin
    with groups as materialized (
        select g.*, a.ctid as place, a.vtime is not null as is_in_order, a.has_jobs as had_jobs,
            (g.arrivals[1]).lane <> any(g.lanes) or (a.has_jobs and a.lane is distinct from (g.arrivals[1]).lane) is true as has_several,
            case when a.has_jobs and a.lane is not null
                then (a.lane, a.kind, a.group_key, a.priority, a.floor, false)::evenkeel._arrival end as earlier,
            not a.has_jobs or (a.lane is not null and (a.is_lone or a.lane <> any(g.lanes) or a.priority < g.priority or a.floor > g.floor)) as has_news
        from (
            select l.group_key, case when l.kind = any(kinds) then pool else evenkeel._pool_of(q, l.kind) end as pool,
                array_agg(l) as arrivals, array_agg(l.lane) as lanes, max(l.priority) as priority, min(l.floor) as floor,
                count(*) = 1 and bool_and(l.is_lone) as is_lone
            from unnest(arrivals) l
            -- Most arrivals behind a backlog are no news, and cost a third less if they are dropped here.
            where (
                select true from evenkeel._account_of(q.book, pool, l.group_key) a
                where a.has_jobs and a.lane = l.lane and not a.is_lone and a.priority >= l.priority and a.floor <= l.floor) is null
            group by 1, 2
        ) g left join lateral evenkeel._account_of(q.book, g.pool, g.group_key) a on true
    ), opened as (
        insert into evenkeel._account (book, pool, group_key, has_jobs, since, lane, kind, priority, floor, is_lone)
        select q.book, g.pool, g.group_key, true, g.floor, case when not g.has_several then g.lanes[1] end, (g.arrivals[1]).kind,
            g.priority, g.floor, g.is_lone
        from groups g where g.place is null
    ), changed as (
        update evenkeel._account a set has_jobs = true, lane = case when not g.has_several then g.lanes[1] end, kind = (g.arrivals[1]).kind,
            priority = greatest(g.priority, (g.earlier).priority), floor = least(g.floor, (g.earlier).floor), is_lone = g.is_lone and not g.had_jobs,
            wake_at = case when g.had_jobs then a.wake_at end, is_quiet = a.is_quiet or not g.had_jobs
        from groups g where g.has_news and a.ctid = g.place
    )
    select bool_or(g.is_in_order), array(select unnest(g.arrivals || g.earlier) from groups g where g.has_several) into has_order, flows from groups g;

    if flows <> '{}' then
        insert into evenkeel._flow as f
        select q.book, case when l.kind = any(kinds) then pool else evenkeel._pool_of(q, l.kind) end, l.group_key, l.lane, l.kind, max(l.priority),
            min(l.floor), min(l.floor)
        from unnest(flows) l where l.lane is not null group by l.lane, l.kind, l.group_key
        on conflict on constraint _flow_pkey do update
        set pool = excluded.pool, priority = greatest(f.priority, excluded.priority), job_id = least(f.job_id, excluded.job_id),
            floor = least(f.floor, excluded.floor)
        where f.priority < excluded.priority or f.job_id > excluded.job_id or f.pool <> excluded.pool;
    end if;
    return has_order is true;
end $$;

-- Corrects accounts by these receipts, and wakes their groups if those slept for want of room. A job that took longer than
-- expected is charged only for the time in which its group had rivals.
create or replace function evenkeel._read_receipts(q evenkeel._queue, receipts evenkeel._receipt[]) returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    sleepers text[];
begin
    if q.concurrency is not null or (q.rate).claims is not null then
        update evenkeel._round r set seconds_used = r.seconds_used + (select sum(j.seconds - j.expected) from unnest(receipts) j where j.kinds_hash = r.kinds_hash)
        where r.book = q.book and r.has_siblings and r.kinds_hash + 0 = any(array(select j.kinds_hash from unnest(receipts) j));
    end if;
    with corrected as (
        insert into evenkeel._account as a (book, pool, group_key, has_jobs, since, vtime, mean, wake_at)
        select q.book, r.pool, j.group_key, false, 0, coalesce(a.vtime, max(r.vtime)) + sum(case
                when j.seconds <= j.expected then greatest(j.seconds, evenkeel._tick()) - j.expected
                when r.rivals_since is null then 0
                else greatest(least(j.seconds - j.expected, date_part('epoch', j.ended_at - greatest(r.rivals_since, a.charged_until))), 0)
            end) / evenkeel._tick() / coalesce(a.weight, 1),
            coalesce((a.mean + avg(j.seconds)) / 2, avg(j.seconds)), now
        from unnest(receipts) j cross join lateral (select * from evenkeel._round r where r.book = q.book and r.kinds_hash = j.kinds_hash limit 1) r
        left join lateral evenkeel._account_of(q.book, r.pool, j.group_key) a on true
        group by j.group_key, r.pool, a.vtime, a.weight, a.mean having a.vtime is not null or avg(j.seconds) > 2 * evenkeel._tick()
        on conflict on constraint _account_pkey do update set vtime = excluded.vtime, mean = excluded.mean
    )
    select array_agg(j.group_key) into sleepers from unnest(receipts) j where (
        select true from evenkeel._account a where a.book = q.book and a.vtime is not null and a.has_jobs and a.wake_at = 'infinity' order by a.pool limit 1);
    if sleepers is not null then
        update evenkeel._account a set wake_at = null
        where a.ctid = any(array(select full_up.place from evenkeel._accounts_of(q.book, sleepers) full_up where full_up.wake_at = 'infinity'));
    end if;
end $$;

-- Whoever makes a job ready tells its queue of the lane. This only inserts, so it waits for nobody, and a late commit brings its own mail.
create or replace function evenkeel._mail_arrivals() returns trigger
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    insert into evenkeel._mail (queue, entries, arrivals)
    select l.queue, count(*), array_agg(l.arrival) from (
        select j.queue, (j.lane, j.kind, j.group_key, max(j.priority), min(j.id), count(*) = 1)::evenkeel._arrival as arrival,
            row_number() over () / 1000 as part
        from added j group by j.lane, j.queue, j.kind, j.group_key having substr(j.lane, 1, 8) = evenkeel._stream(min(j.queue), j.kind)
    ) l group by l.queue, l.part;
    return null;
end $$;

create or replace trigger _mail_arrivals after insert on evenkeel._ready
referencing new table as added for each statement execute function evenkeel._mail_arrivals();
create or replace trigger _mail_moved_arrivals after update on evenkeel._ready
referencing new table as added for each statement execute function evenkeel._mail_arrivals();
