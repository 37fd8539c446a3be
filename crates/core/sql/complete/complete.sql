-- Completes a running job inside its handler's transaction, at any isolation level. A stale claim raises, so
-- that the transaction can commit nothing. The job keeps its slot: _release ends it once the handler has stopped.
create or replace function evenkeel._complete(job_id bigint, claim bigint, output json, longest_idle interval)
returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    holds boolean := false;
    hint text;
begin
    perform pg_advisory_xact_lock_shared('evenkeel._completion'::regclass::oid::int, evenkeel._completion_key(job_id));
    begin
        -- The weakest lock that keeps the job from being taken back.
        perform from evenkeel._running r
        where r.id = any(array[job_id]) and r.claim = claim and r.completion_barred is null
        for key share;
        if found then
            insert into evenkeel._completion values (job_id, claim, output);
            holds := true;
        end if;
    exception
        when unique_violation then
            null;
        when serialization_failure then
            -- Without a hint, the row has gone since the snapshot. With one, the conflict is the caller's own.
            get stacked diagnostics hint = pg_exception_hint;
            if hint <> '' then
                raise;
            end if;
    end;
    if not holds then
        perform evenkeel._raise_stale_claim(job_id);
    end if;

    -- A crash must not undo the writes of a handler that goes on to report its success.
    perform evenkeel._commit_durably();
    if current_setting('idle_in_transaction_session_timeout')::interval not between '1 ms' and longest_idle then
        perform set_config('idle_in_transaction_session_timeout', ceil(extract(epoch from longest_idle) * 1000)::text, true);
    end if;
end $$;
call evenkeel._pin_plans('evenkeel._complete');
