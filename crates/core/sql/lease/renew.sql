-- Extends a lease, even one that has run out, unless a rescue has already declared it dead.
create or replace function evenkeel._renew(worker_id bigint) returns boolean
language plpgsql as $$
begin
    perform evenkeel._commit_durably();
    update evenkeel._worker w set expires_at = clock_timestamp() + w.lease where w.id = worker_id and not w.dead;
    return found;
end $$;
