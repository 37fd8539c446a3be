-- Lets a handler mark its job as done inside its own transaction, and finds out how that transaction ended.

-- Completes a running job inside its handler's transaction. If the claim is stale or the job is completed already, that can
-- commit nothing. The job keeps its slot: _decide_outcomes ends it once the handler has stopped.
create or replace function evenkeel._complete_in_transaction(job_id bigint, claim bigint, output json, longest_idle interval)
returns void
language plpgsql as $$
begin
    perform evenkeel._lock_claim(job_id, claim, longest_idle);
    insert into evenkeel._completion values (job_id, claim, output);
exception when unique_violation then
    perform evenkeel._raise_stale_claim(job_id);
end $$;

-- Keeps a running job from being taken back until its handler's transaction ends, at any isolation level. A stale claim raises,
-- so that the transaction can commit nothing.
create or replace function evenkeel._lock_claim(job_id bigint, claim bigint, longest_idle interval) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    holds boolean := false;
    hint text;
begin
    perform pg_advisory_xact_lock_shared('evenkeel._completion'::regclass::oid::int, evenkeel._completion_key(job_id));
    begin
        -- The weakest lock that does so.
        perform from evenkeel._running r
        where r.id = any(array[job_id]) and r.claim = claim and r.completion_barred is null
        for key share;
        holds := found;
    exception when serialization_failure then
        -- Without a hint, the row has gone since the snapshot. With one, the conflict is the caller's own.
        get stacked diagnostics hint = pg_exception_hint;
        if hint <> '' then
            raise;
        end if;
    end;
    if not holds then
        perform evenkeel._raise_stale_claim(job_id);
    end if;

    -- A crash must not undo the writes of a handler that goes on.
    perform evenkeel._commit_durably();
    if current_setting('idle_in_transaction_session_timeout')::interval not between '1 ms' and longest_idle then
        perform set_config('idle_in_transaction_session_timeout', ceil(extract(epoch from longest_idle) * 1000)::text, true);
    end if;
end $$;

-- What became of the transaction in which a handler that has now stopped set out to complete its job:
-- 'committed', 'rolled_back', 'open', or 'unknown' if the job has been rescued. This waits for nobody, and
-- after any answer but 'open' the attempt's report will not either.
create or replace function evenkeel._check_completion(job_id bigint, claim bigint, evict boolean) returns text
language plpgsql as $$
#variable_conflict use_variable
begin
    if exists (select from evenkeel._completion c where c.job_id = job_id and c.claim = claim) then
        return 'committed';
    end if;

    perform from evenkeel._running r where r.id = any(array[job_id]) and r.claim = claim for update skip locked;
    if not found then
        if not exists (select from evenkeel._running r where r.id = any(array[job_id]) and r.claim = claim) then
            return 'unknown';
        elsif evict then
            perform evenkeel._end_completing_backends(array[job_id]);
        end if;
        return 'open';
    end if;

    -- It may have committed between the first look and the lock.
    if exists (select from evenkeel._completion c where c.job_id = job_id and c.claim = claim) then
        return 'committed';
    end if;
    -- Its statement may still be on the way. An update under this lock conflicts with _complete_in_transaction's, whatever the snapshot.
    update evenkeel._running r set completion_barred = true where r.id = any(array[job_id]);
    return 'rolled_back';
end $$;

-- Ends the connections whose open transactions have completed these jobs. Those of a role that the caller may
-- not signal are left to the idle timeout that _complete_in_transaction has set.
create or replace function evenkeel._end_completing_backends(job_ids bigint[]) returns void
language plpgsql as $$
declare
    holder int;
begin
    for holder in
        select l.pid from pg_locks l
        where l.locktype = 'advisory' and l.classid = 'evenkeel._completion'::regclass and l.objsubid = 2
            and l.database = (select d.oid from pg_database d where d.datname = current_database())
            and l.objid = any(array(select evenkeel._completion_key(j.id)::oid from unnest(job_ids) j(id)))
    loop
        begin
            perform pg_terminate_backend(holder);
        exception when insufficient_privilege then
            null;
        end;
    end loop;
end $$;

-- The second key of the advisory lock by which a transaction that completes this job can be found.
create or replace function evenkeel._completion_key(job_id bigint) returns int
language sql immutable as $$
    select (job_id % 2147483647)::int
$$;

-- Aborts the transaction, so that nothing commits with the outcome of a job that is no longer the caller's.
create or replace function evenkeel._raise_stale_claim(job_id bigint) returns void
language plpgsql as $$
begin
    -- claimed.rs knows this message.
    raise object_not_in_prerequisite_state using
        message = format('the claim on job %s is stale', job_id),
        hint = 'The job is finished or was rescued. Roll the transaction back.';
end $$;
