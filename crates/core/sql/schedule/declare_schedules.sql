-- Stores all the schedules that a worker declares. Returns `since`, which is null at a process's first call
-- and is given back at its later ones.
create or replace function evenkeel._declare_schedules(worker_id bigint, since timestamptz, schedules jsonb) returns timestamptz
language plpgsql as $$
#variable_conflict use_variable
begin
    -- The worker does not declare again under this identity.
    perform evenkeel._commit_durably();
    perform pg_advisory_xact_lock('evenkeel._declarer'::regclass::oid::int, 0);
    since := coalesce(since, clock_timestamp());
    insert into evenkeel._declarer values (worker_id, since, schedules) on conflict do nothing;
    perform evenkeel._apply_declarations();
    return since;
end $$;
call evenkeel._pin_plans('evenkeel._declare_schedules');
