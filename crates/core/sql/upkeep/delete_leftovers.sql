-- Deletes the rows that groups and workers have left behind, and that no claim comes for.

-- Deletes a batch of what groups and workers have left behind, and returns whether there may be more.
-- Does nothing while another connection holds the purge lock.
create or replace function evenkeel._delete_leftovers(batch int) returns boolean
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    queue record;
    has_more boolean;
    snoozes int;
    buckets tid[];
begin
    if not pg_try_advisory_xact_lock(evenkeel.lock_class(), -1) then
        return false;
    end if;
    -- An installation without workers has no other upkeep.
    has_more := (evenkeel._expire_overdue() <= 0) is true;
    has_more := ((evenkeel._run_due_errands()).next_seconds <= 0) is true or has_more;
    has_more := evenkeel._forward_notes(batch) = batch or has_more;

    -- Queues that have workers get their notes read. No lock is waited for here, so the order does not matter.
    for queue in
        with recursive noted(name) as (
            select '' collate "C"
            union all
            select following.queue from noted, lateral (
                select n.queue from evenkeel._note n where n.queue > noted.name order by n.queue limit 1
            ) following
        )
        select evenkeel._try_queue_id(noted.name) as id, noted.name from noted
        where noted.name <> '' and not exists (
            select from evenkeel._queue q, evenkeel._worker w where q.name = noted.name and q.id = any(w.queue_ids))
    loop
        if pg_try_advisory_xact_lock(evenkeel.lock_class(), queue.id) then
            has_more := (evenkeel._read_notes(queue.name)).has_more or has_more;
        end if;
    end loop;

    has_more := evenkeel._delete_idle_accounts(batch) or has_more;
    perform evenkeel._recheck_overdue_lines('0');

    delete from evenkeel._snooze s
    where s.ctid = any(array(
        select ended.ctid from evenkeel._snooze ended where ended.until < now order by ended.until limit batch for update skip locked));
    get diagnostics snoozes = row_count;

    -- A claim may wait for these rows, so they come last.
    buckets := array(
        select b.ctid from evenkeel._bucket b where b.check_at < now order by b.check_at limit batch for update skip locked);
    delete from evenkeel._bucket b where b.ctid = any(buckets) and b.refilled_at < now;
    update evenkeel._bucket b set check_at = b.refilled_at where b.ctid = any(buckets);
    return has_more or batch in (snoozes, cardinality(buckets));
end $$;

-- Claims delete what they find dry. This is for groups and flows that sleep or that nobody serves, for accounts that have no ready
-- job, and for mail that no claim comes for. A sample of a few pages bounds its cost. Returns whether there may be more.
create or replace function evenkeel._delete_idle_accounts(batch int) returns boolean
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    accounts tid[] := array(select a.ctid from evenkeel._account a tablesample system (evenkeel._sample_of('evenkeel._account')));
    flows tid[] := array(select f.ctid from evenkeel._flow f tablesample system (evenkeel._sample_of('evenkeel._flow')));
    books bigint[] := array(select a.book from evenkeel._account a where a.ctid = any(accounts) union select f.book from evenkeel._flow f where f.ctid = any(flows));
    queue_id int;
    q evenkeel._queue;
    idle tid[];
    has_more boolean := false;
begin
    for queue_id in
        select stored.id from evenkeel._queue stored
        where stored.book = any(books) or (select true from evenkeel._unread_mail(stored) limit 1)
            or (select a.wake_at from evenkeel._account a where a.book = stored.book and not a.has_jobs order by a.wake_at limit 1) <= now
    loop
        continue when not pg_try_advisory_xact_lock(evenkeel.lock_class(), queue_id);
        q := (select stored from evenkeel._queue stored where stored.id = queue_id);
        has_more := (evenkeel._read_mail(null, q)).is_behind or has_more;
        perform evenkeel._close_dry_accounts(q.book, accounts, flows);

        idle := array(
            select a.ctid from evenkeel._account a where a.book = q.book and not a.has_jobs and a.wake_at <= clock_timestamp() order by a.wake_at limit batch);
        has_more := has_more or cardinality(idle) = batch;
        -- A debt is kept for as long as there are rivals to pay it to, and what a running job was expected to take until it ends.
        delete from evenkeel._account a
        where a.ctid = any(idle) and not exists (select from evenkeel._running r where r.group_key = a.group_key and r.queue_id = q.id)
            and (select bool_and(r.rivals_since is null) is not false or max(r.vtime) + 1 >= a.vtime or not exists (
                select from evenkeel._running j where j.queue_id = q.id
            ) from evenkeel._round r where r.book = a.book and r.pool = a.pool);
        update evenkeel._account a set wake_at = now + interval '10 seconds' where a.ctid = any(idle);
    end loop;

    -- A queue that has no row has no lock either, and nobody reads its mail.
    delete from evenkeel._mail m where m.ctid = any(array(
        select unread.ctid from evenkeel._mail unread tablesample system (evenkeel._sample_of('evenkeel._mail'))
        where not exists (select from evenkeel._queue stored where stored.name = unread.queue)
            and not exists (select from unnest(unread.arrivals) l, evenkeel._first_in(l.lane))
        limit 100));
    perform evenkeel._delete_idle_waiters(array(select w.ctid from evenkeel._waiter w tablesample system (evenkeel._sample_of('evenkeel._waiter'))));
    return has_more;
end $$;

-- The percentage of a table that makes about eight pages.
create or replace function evenkeel._sample_of(relation regclass) returns float8
language sql as $$
    select 800 / greatest(pg_relation_size(relation) / current_setting('block_size')::float8, 8)
$$;

-- Deletes those of these flows that have no job, and leaves those of these accounts without jobs that have no flow. The caller holds the queue's lock.
create or replace function evenkeel._close_dry_accounts(book bigint, accounts tid[], flows tid[]) returns void
language plpgsql as $$
begin
    delete from evenkeel._flow f
    where f.ctid = any(flows) and f.book + 0 = $1 and (select true from evenkeel._head_of(f.lane, f.priority, f.floor)) is null;
    update evenkeel._account a set has_jobs = false, wake_at = clock_timestamp(), vtime = coalesce(a.vtime, 0)
    where a.ctid = any(accounts) and a.book + 0 = $1 and a.has_jobs::int = 1
        and (select true from evenkeel._head_of(a.lane, a.priority, a.floor)) is null
        and (select true from evenkeel._flows_of(a.book, a.pool, a.group_key) limit 1) is null;
end $$;

-- Deletes those of these waiters that stand for no job. A grant that was used or has run out is forgotten after a while, even if its flow has jobs.
create or replace function evenkeel._delete_idle_waiters(waiters tid[]) returns void
language plpgsql as $$
begin
    with deleted as (
        delete from evenkeel._waiter w where w.ctid = any(array(
            select dry.ctid from evenkeel._waiter dry
            where dry.ctid = any(waiters) and (dry.granted_until < clock_timestamp() - interval '1 minute' or not exists (select from evenkeel._first_in(dry.lane)))
            for update skip locked))
        returning w.*
    )
    -- Those behind it may fit now.
    insert into evenkeel._recheck (queue_id, resource_id, keys, due_at)
    select w.queue_id, w.resource_id, array_agg(distinct w.key), now() from deleted w
    where exists (select from evenkeel._waiter other where other.resource_id = w.resource_id and other.key = w.key and other.lane <> w.lane)
    group by w.queue_id, w.resource_id;
end $$;
