-- Keeps a running job from being taken back until its handler's transaction ends, at any isolation level. A stale claim raises,
-- so that the transaction can commit nothing.
create or replace function evenkeel._hold_claim(job_id bigint, claim bigint, longest_idle interval) returns void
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
call evenkeel._pin_plans('evenkeel._hold_claim');
