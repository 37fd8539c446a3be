-- Deletes a batch of what groups and workers have left behind, and returns whether there may be more.
-- Does nothing while another connection holds the purge lock.
create or replace function evenkeel._tidy(batch int) returns boolean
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
call evenkeel._pin_plans('evenkeel._tidy');
