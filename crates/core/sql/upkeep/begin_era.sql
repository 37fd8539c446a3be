-- Keeps claims fast while a long transaction holds an old snapshot.
--
-- An old snapshot keeps every row that has died since, and an index scan must pass over those to reach the live ones. So while there is
-- one, a busy queue begins a new era a few times a second: its live rows get a new key, and later scans begin behind the dead ones.

-- Whether 500 jobs have succeeded in the queue's era, and some snapshot is from before a job that succeeded 2 s ago.
create or replace function evenkeel._needs_new_era(q evenkeel._queue) returns boolean
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
begin
    if now < q.era_lasts_until or not exists (
        select from (
            select from evenkeel._finished j where j.queue = q.name and j.state = 'succeeded' and j.finished_at > q.era_began_at
            order by j.finished_at desc offset 499 limit 1) j)
    then
        return false;
    end if;
    return (
        select age(j.xmin) from evenkeel._finished j
        where j.queue = q.name and j.state = 'succeeded' and j.finished_at < now - interval '2 seconds' order by j.finished_at desc limit 1
    ) <= any(
        select greatest(age(a.backend_xid), case when coalesce(a.datname = current_database(), true) then age(a.backend_xmin) end)
        from pg_catalog.pg_stat_activity a where a.backend_type is distinct from 'autovacuum worker'
        union all select age(p.transaction) from pg_catalog.pg_prepared_xacts p
        union all select age(s.xmin) from pg_catalog.pg_replication_slots s);
end $$;

-- The lowest id of a flow's jobs, unless it has none, or too many priorities to tell.
create or replace function evenkeel._raised_floor(lane bytea, priority smallint, floor bigint) returns table (floor bigint)
language sql stable as $$
    with recursive heads as (
        select * from evenkeel._head_of($1, $2, $3)
        union all
        select lower.* from heads, lateral (
            select j.priority, j.id from evenkeel._ready j where j.lane = $1 and j.priority < heads.priority and j.id >= $3
            order by j.priority desc, j.id limit 1
        ) lower
    )
    select coalesce(case when count(*) < 16 then min(first.id) end, $3) from (select * from heads limit 16) first
$$;

-- Returns when the era may end, which is after ten times as long as this took. It moves no row of a queue that has too many groups
-- and flows to move in a moment.
create or replace function evenkeel._begin_era(queue_id int, out lasts_until timestamptz)
language plpgsql as $$
#variable_conflict use_variable
declare
    began_at timestamptz := clock_timestamp();
    q evenkeel._queue := (select stored from evenkeel._queue stored where stored.id = queue_id);
    -- This needs no lock: whatever starts later is of this era or a later one.
    first_era int := least(q.era, (select min(r.era + 0) from evenkeel._running r where r.queue_id = q.id and r.era >= q.first_era));
    is_small boolean := 20000 >= (select count(*) from (
        select from evenkeel._account a where a.book = q.book union all select from evenkeel._flow f where f.book = q.book limit 20001) live);
    xids xid8[];
begin
    if not evenkeel._lock_queue(queue_id) or q.era <> (select stored.era from evenkeel._queue stored where stored.id = queue_id) then
        return;
    end if;
    if is_small then
        update evenkeel._round r set book = r.book + 1 where r.book = q.book;
        update evenkeel._flow f set book = f.book + 1, floor = (select * from evenkeel._raised_floor(f.lane, f.priority, f.floor)) where f.book = q.book;
        update evenkeel._account a set book = a.book + 1,
            floor = case when a.is_lone then a.floor else (select * from evenkeel._raised_floor(a.lane, a.priority, a.floor)) end
        where a.book = q.book;
    end if;
    -- Mail is unread if this snapshot has it, or its transaction had not ended by then.
    select array(
        select open.xid from (select unnest(unread.xids) union select pg_snapshot_xip(pg_current_snapshot()) union select pg_current_xact_id()) open(xid)
        where open.xid < unread.first order by 1) || unread.first
    into xids from (
        select array_agg(m.xid) as xids, least(pg_snapshot_xmax(pg_current_snapshot()), (array_agg(m.xid order by m.xid))[100]) as first
        from evenkeel._unread_mail(q) m
    ) unread;
    update evenkeel._queue stored set era = q.era + is_small::int, first_era = greatest(stored.first_era, first_era),
        mail_xids = xids, mail_server_started_at = pg_postmaster_start_time(),
        era_began_at = began_at, era_lasts_until = began_at + greatest(10 * (clock_timestamp() - began_at), interval '250 ms')
    where stored.id = queue_id returning stored.era_lasts_until into lasts_until;
end $$;

-- Begins an era in one of these queues, if any needs it. Returns the seconds until it may need the next.
create or replace function evenkeel._begin_needed_era(queue_ids int[]) returns float8
language plpgsql as $$
begin
    return (
        select date_part('epoch', evenkeel._begin_era(needy.id) - clock_timestamp()) from (
            select stored.id from (select q, q.id from evenkeel._queue q where q.id = any(queue_ids) order by q.era_began_at offset 0) stored
            where evenkeel._needs_new_era(stored.q) limit 1
        ) needy);
end $$;
