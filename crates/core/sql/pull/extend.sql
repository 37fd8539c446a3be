-- Makes a fetched job's lease last at least this long from now. Returns 'held', or 'cancelled' if it is held but
-- should stop, or 'stale'. A lease that has run out can be extended until its job is rescued.
create or replace function evenkeel.extend(id bigint, claim bigint, lease interval) returns text
language plpgsql as $$
#variable_conflict use_variable
declare
    standing text;
begin
    perform evenkeel._refuse('extend', coalesce(evenkeel._claim_fault(id, claim), evenkeel._lease_fault(lease)));
    perform evenkeel._commit_durably();
    update evenkeel._running r
    set expires_at = greatest(r.expires_at, clock_timestamp() + make_interval(secs => evenkeel._capped_seconds(lease)))
    where r.id = any(array[id]) and r.claim = claim and r.worker_id is null
    returning case when r.cancelling then 'cancelled' else 'held' end into standing;
    return coalesce(standing, 'stale');
end $$;
call evenkeel._pin_plans('evenkeel.extend');
