-- Deletes a batch of the finished jobs that are past their queue's retention, and returns how many.
-- A dead job that holds up its sequence is kept, and so is a child whose parent is.
-- Does nothing while another connection holds the purge lock.
create or replace function evenkeel._purge_jobs(batch int, out purged int, out has_more boolean)
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    jobs refcursor;
    taken record;
    spared record;
    has_steps boolean := (select true from evenkeel._step s order by s.job_id desc limit 1);
begin
    purged := 0;
    has_more := false;
    if not pg_try_advisory_xact_lock(evenkeel.lock_class(), -1) then
        return;
    end if;
    open jobs no scroll for
        select expired.id, evenkeel._payload_bytes(expired.payload, expired.options) + coalesce(evenkeel._json_bytes(expired.output), 0)
            + case when has_steps then (select * from evenkeel._workflow_bytes(expired.id)) else 0 end
        from evenkeel._finished_queues() queues, evenkeel._retention(queues.name) retention,
        lateral (
            select f.id, f.payload, f.options, f.output from evenkeel._finished f
            where f.queue = queues.name and f.state = retention.state and f.finished_at > '-infinity' and f.finished_at < now - retention.keep
                and case when f.state = 'dead' and f.options ? 'sequence_key'
                    then not exists (select from evenkeel._holds_sequence(f.queue, f.group_key, f.options, f.id)) else true end
            order by f.finished_at limit batch for update skip locked
        ) expired
        limit batch;
    taken := evenkeel._fill_batch(jobs);
    spared := evenkeel._spare_awaited(taken.ids);
    purged := cardinality(evenkeel._forget(spared.job_ids));
    has_more := spared.moved > 0 or purged > 0 and (taken.is_full or cardinality(taken.ids) = batch);
end $$;
call evenkeel._pin_plans('evenkeel._purge_jobs');
