-- Deletes the finished jobs, and all else that is kept only for a time.

-- Deletes a batch of everything that is kept for a time, and does one of other slow upkeep. Returns how many jobs that was, and whether more may be left.
-- Workers call it by themselves. It is public for installations that have none.
create or replace function evenkeel.purge() returns table (jobs int, has_more boolean)
language plpgsql as $$
declare
    batch constant int := 2000;
begin
    select * into jobs, has_more from evenkeel._purge_jobs(batch);
    has_more := batch = greatest(evenkeel._purge_keys(batch), evenkeel._purge_rollups(batch), evenkeel._purge_errors(batch))
        or has_more;
    has_more := evenkeel._purge_usage(batch) or has_more;
    has_more := evenkeel._forward_moved_kinds(batch) or has_more;
    -- A claim may wait for what this locks, so it comes last.
    has_more := evenkeel._delete_leftovers(batch) or has_more;
    return next;
end $$;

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
    purged := cardinality(evenkeel._delete_finished_jobs(spared.job_ids));
    has_more := spared.moved > 0 or purged > 0 and (taken.is_full or cardinality(taken.ids) = batch);
end $$;

-- How long the queue keeps the finished jobs of each state.
create or replace function evenkeel._retention(queue text) returns table (state evenkeel._final_state, keep interval)
language sql stable as $$
    select usual.state::evenkeel._final_state, coalesce((
        select make_interval(secs => d.value::float8) from evenkeel._declared d
        where (d.queue, d.scope, d.name, d.field) = ($1, 'retention', '', usual.state)
    ), usual.keep)
    from (values ('succeeded', interval '24 hours'), ('dead', '30 days'), ('cancelled', '30 days')) usual(state, keep)
$$;

-- Checks a batch of unique keys, and returns how many. It deletes those whose period is over or whose job is no longer
-- unfinished, and comes back to the others in a day. Does nothing while another connection holds the purge lock.
create or replace function evenkeel._purge_keys(batch int) returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    spent bytea[];
    needed bytea[];
begin
    if not pg_try_advisory_xact_lock(evenkeel.lock_class(), -1) then
        return 0;
    end if;
    select array_agg(due.key) filter (where job.state is null), array_agg(due.key) filter (where job.state is not null)
    into spent, needed
    from (
        select * from evenkeel._unique u where u.check_at <= now order by u.check_at limit batch for update skip locked
    ) due
    left join lateral evenkeel._locate_job(due.job_id) job on due.held_until <> 'time';

    delete from evenkeel._unique u where u.key = any(spent);
    update evenkeel._unique u set check_at = now + interval '1 day' where u.key = any(needed);
    return coalesce(cardinality(spent || needed), 0);
end $$;
