-- Deletes a batch of the finished jobs that are past their queue's retention, and returns how many.
-- A dead job that holds up its sequence is kept. Does nothing while another connection holds the purge lock.
create or replace function evenkeel._purge_jobs(batch int) returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
begin
    if not pg_try_advisory_xact_lock(evenkeel.lock_class(), -1) then
        return 0;
    end if;
    return cardinality(evenkeel._forget(array(
        select expired.id
        from evenkeel._finished_queues() queues, evenkeel._retention(queues.name) retention,
        lateral (
            select f.id from evenkeel._finished f
            where f.queue = queues.name and f.state = retention.state and f.finished_at < now - retention.keep
                and case when f.state = 'dead' and f.options ? 'sequence_key'
                    then not exists (select from evenkeel._holds_sequence(f.queue, f.group_key, f.options, f.id)) else true end
            order by f.finished_at limit batch for update skip locked
        ) expired
        limit batch)));
end $$;
call evenkeel._pin_plans('evenkeel._purge_jobs');
