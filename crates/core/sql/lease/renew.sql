-- Extends a lease, even one that has run out, unless a rescue has already declared it dead.
create or replace procedure evenkeel._renew(worker_id bigint, out alive boolean)
language plpgsql as $$
declare
    began_at timestamptz := now();
begin
    commit;
    set transaction isolation level read committed;
    perform evenkeel._commit_durably();
    update evenkeel._worker w set expires_at = clock_timestamp() + w.lease where w.id = worker_id and not w.dead;
    alive := found;
    commit;
    perform evenkeel._refuse_cut_wait(began_at);
end $$;
