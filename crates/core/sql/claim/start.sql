-- Moves the next jobs of each group to _running: as many as its room and the share allow. `heads` are the groups'
-- first jobs. Returns each job's id and group. `due_at` is set if jobs were set aside, since others may now be next.
create or replace function evenkeel._start(
    claimer evenkeel._claimer, streams bytea[], group_keys text[], heads tid[], rooms int[], share int,
    out ids bigint[], out groups text[], out due_at timestamptz
)
language plpgsql as $$
declare
    picks tid[];
    has_conditions boolean;
    now timestamptz;
begin
    if share = 1 then
        picks := array(
            select j.ctid from evenkeel._ready j
            where j.ctid = any(heads) and evenkeel._has_conditions(j.options, j.rescues) is not true for update skip locked);
    end if;
    if picks is null or cardinality(picks) < cardinality(group_keys) then
        select * into picks, has_conditions from evenkeel._pick(streams, group_keys, rooms, share);
        if has_conditions then
            select * into picks, due_at from evenkeel._screen(picks, claimer, streams, group_keys, rooms, share);
        end if;
    end if;

    now := clock_timestamp();
    with taken as (
        delete from evenkeel._ready j where j.ctid = any(picks) returning j.*
    ), started as (
        insert into evenkeel._running (
            claim, started_at, worker_id, call_number, expires_at, queue_id, capped, attempts_allowed,
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select claimer.claim, now, claimer.worker_id, claimer.call_number, now + claimer.lease, claimer.queue_id, claimer.capped,
            coalesce((j.options -> 'max_attempts')::int, claimer.attempts_allowed[array_position(claimer.kinds, j.kind)]),
            j.id, j.created_at, j.run_at, j.options, j.attempt + 1, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.payload
        from taken j
    )
    select array_agg(j.id), array_agg(j.group_key) into ids, groups from taken j;
end $$;
