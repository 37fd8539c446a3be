-- A worker's claims share this lock. Whoever holds it alone knows that none of them is in flight.
create or replace function evenkeel._try_lock_worker(worker_id bigint, shared boolean) returns boolean
language sql as $$
    select case when shared
        then pg_try_advisory_xact_lock_shared('evenkeel._worker'::regclass::oid::int, (worker_id % 2147483647)::int)
        else pg_try_advisory_xact_lock('evenkeel._worker'::regclass::oid::int, (worker_id % 2147483647)::int)
    end
$$;
