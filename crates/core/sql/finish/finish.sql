-- Records how attempts ended, and returns how many it recorded. Each report names its claim, so a late
-- or repeated one changes nothing. A detail is the output of a success, or else the error.
-- Reports must be sorted by id and then by claim.
create or replace function evenkeel._finish(ids bigint[], claims bigint[], endings text[], details text[], delays float8[])
returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    recorded int;
begin
    -- One pass over the index, in place of a join. In sorted ids, width_bucket finds a row's place.
    with ended as (
        delete from evenkeel._running r
        where r.id = any(ids) and r.claim = claims[width_bucket(r.id, ids)] and endings[width_bucket(r.id, ids)] = 'succeeded'
        returning r.started_at, details[width_bucket(r.id, ids)] as output,
            r.id, r.created_at, r.run_at, r.timeout_ms, r.max_attempts, r.attempt, r.rescues, r.priority,
            r.queue, r.kind, r.group_key, r.payload
    )
    insert into evenkeel._finished (
        started_at, finished_at, state, output,
        id, created_at, run_at, timeout_ms, max_attempts, attempt, rescues, priority, queue, kind, group_key, payload)
    select j.started_at, now, 'succeeded', j.output::json,
        j.id, j.created_at, j.run_at, j.timeout_ms, j.max_attempts, j.attempt, j.rescues, j.priority,
        j.queue, j.kind, j.group_key, j.payload
    from ended j;
    get diagnostics recorded = row_count;

    if 'succeeded' <> any(endings) then
        recorded := recorded + evenkeel._release(ids, claims, endings, details, delays);
    end if;
    return recorded;
end $$;
