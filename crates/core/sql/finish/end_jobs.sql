-- Ends jobs that are still waiting, and does all that follows from any job's end.

-- Ends those of these jobs that are scheduled or ready, and returns their ids. An error is recorded as a failure.
-- A job that is moving between tables can be missed.
create or replace function evenkeel._end_waiting(job_ids bigint[], final_state evenkeel._final_state, error text)
returns bigint[]
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    ended bigint[];
begin
    with scheduled as (
        delete from evenkeel._scheduled j where j.id = any(job_ids)
        returning j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
    ), ready as (
        delete from evenkeel._ready j
        where j.ctid = any(array(select r.place from unnest(job_ids) named(id), evenkeel._ready_row(named.id) r))
        returning j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
    ), waiting as (
        select * from scheduled union all select * from ready
    ), failures as (
        insert into evenkeel._failure (job_id, claim, failed_at, attempt, error)
        select j.id, evenkeel._next_claim_token(), now, j.attempt, error from waiting j where error is not null
    ), finished as (
        insert into evenkeel._finished (
            finished_at, state, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload)
        select now, final_state,
            j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
        from waiting j
    )
    select array_agg(j.id) into ended from waiting j;

    if ended is not null then
        perform evenkeel._follow_job_ends(ended);
    end if;
    return coalesce(ended, '{}');
end $$;

-- What follows from these jobs' having just entered _finished. Of those that succeeded, _end_running names only the ones with
-- an option that matters here.
create or replace function evenkeel._follow_job_ends(job_ids bigint[]) returns void
language plpgsql as $$
begin
    perform evenkeel._leave_sequences(job_ids, by_operator => false);
    perform evenkeel._enqueue_follow_ups(job_ids);
    perform evenkeel._release_keys(job_ids), evenkeel._forget_deadlines(job_ids);
    perform evenkeel._end_workflows(job_ids);
    -- Last, because the rows are gone after it.
    perform evenkeel._finish_deletions(job_ids);
end $$;

-- Enqueues a follow-up for each of these finished jobs that is dead, and whose kind declares one.
create or replace function evenkeel._enqueue_follow_ups(job_ids bigint[]) returns void
language plpgsql as $$
begin
    perform evenkeel._insert(
        array_agg(k.on_dead_queue), array_agg(k.on_dead_kind), array_agg(j.group_key),
        array_agg(evenkeel._payload_of(j.id, j.created_at, j.payload)::text), array_agg(k.on_dead_priority), null, null,
        array_agg(jsonb_build_object('dead_job', jsonb_build_object('id', j.id, 'error', coalesce(
            (select f.error from evenkeel._failed_attempt f where f.job_id = j.id order by f.claim desc limit 1), '')))),
        true)
    from (
        -- The offset keeps the state out of the scan, where it would invite the index by age.
        select f.id, f.created_at, f.state, f.queue, f.kind, f.group_key, f.payload from evenkeel._finished f
        where f.id = any(job_ids) order by f.id offset 0
    ) j, lateral (
        select * from evenkeel._kind k where k.queue = j.queue and k.kind = j.kind limit 1
    ) k
    where j.state = 'dead' and k.on_dead_kind is not null
    having count(*) > 0;
end $$;

-- Forgets the unique keys of jobs that have just finished. This only tidies up, since a finished job holds no key, so
-- it leaves to the purge whatever could make it wait or fail.
create or replace function evenkeel._release_keys(job_ids bigint[]) returns void
language plpgsql as $$
begin
    delete from evenkeel._unique spent
    where current_setting('transaction_isolation') = 'read committed' and spent.ctid = any(array(
        select taken.ctid
        from evenkeel._finished j, evenkeel._scoped_keys(j.queue, j.kind, j.group_key, j.options) scoped, lateral (
            select u.ctid from evenkeel._unique u
            where u.key = any(scoped.keys) and u.job_id = j.id and u.held_until <> 'time'
            for update skip locked
        ) taken
        where j.id = any(job_ids) and j.options ? 'unique_key'));
end $$;

-- Forgets the deadlines of jobs that have just finished. Whatever could make this wait or fail is left to upkeep.
create or replace function evenkeel._forget_deadlines(job_ids bigint[]) returns void
language plpgsql as $$
begin
    delete from evenkeel._deadline spent
    where current_setting('transaction_isolation') = 'read committed'
        and spent.ctid = any(array(select d.ctid from evenkeel._deadline d where d.job_id = any(job_ids) for update skip locked));
end $$;

-- Completes the deletion of those of these jobs, which have just finished, that were deleted while they ran.
create or replace function evenkeel._finish_deletions(job_ids bigint[]) returns void
language plpgsql as $$
declare
    deleted bigint[] := array(select j.id from evenkeel._finished j where j.id = any(job_ids) and j.options ? 'deleted');
begin
    if deleted <> '{}' then
        perform evenkeel._delete_trees(deleted);
        perform evenkeel._delete_finished_jobs(deleted);
    end if;
end $$;
