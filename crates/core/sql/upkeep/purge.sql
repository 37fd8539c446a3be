-- Deletes a batch of the finished jobs that are past their queue's retention, and returns how many.
-- Does nothing while another connection holds the purge lock.
create or replace function evenkeel._purge(batch int) returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    purged int;
begin
    if not pg_try_advisory_xact_lock(evenkeel.lock_class(), -1) then
        return 0;
    end if;
    with recursive queues(name) as (
        (select f.queue from evenkeel._finished f order by f.queue limit 1)
        union all
        select following.queue from queues, lateral (
            select f.queue from evenkeel._finished f where f.queue > queues.name order by f.queue limit 1
        ) following
    ), deleted as (
        delete from evenkeel._finished j
        where j.ctid = any(array(
            select expired.ctid
            from queues
            left join evenkeel._queue q on q.name = queues.name,
            lateral (values
                ('succeeded'::evenkeel._final_state, coalesce(q.keep_succeeded, '24 hours')),
                ('dead', coalesce(q.keep_dead, '30 days')),
                ('cancelled', coalesce(q.keep_cancelled, '30 days'))
            ) retention(state, keep),
            lateral (
                select f.ctid from evenkeel._finished f
                where f.queue = queues.name and f.state = retention.state and f.finished_at < now - retention.keep
                order by f.finished_at limit batch for update skip locked
            ) expired
            limit batch))
        returning j.id
    ), failures as (
        delete from evenkeel._failure f where f.job_id = any(array(select d.id from deleted d))
    )
    select count(*) into purged from deleted;
    return purged;
end $$;
call evenkeel._pin_plans('evenkeel._purge');
