-- Stores how far a running job has come, for a worker's handler or for a consumer that has fetched it.

-- Replaces a fetched job's progress. False means that the claim is stale, and that nothing was recorded.
create or replace function evenkeel.set_progress(id bigint, claim bigint, progress jsonb) returns boolean
language plpgsql as $$
begin
    perform evenkeel._raise_fault('set progress', coalesce(
        evenkeel._claim_fault(id, claim), evenkeel._json_fault('progress', progress, progress::text, 65536)));
    return evenkeel._store_progress(id, claim, progress::text);
end $$;

-- Replaces a running job's progress, and returns whether the claim still held.
create or replace function evenkeel._store_progress(job_id bigint, claim bigint, progress text) returns boolean
language plpgsql as $$
#variable_conflict use_variable
begin
    -- The lock keeps the job from ending, and being forgotten, before this commits. It does not wait, because
    -- the handler's own transaction may hold the row.
    perform from evenkeel._running r where r.id = any(array[job_id]) and r.claim = claim for key share skip locked;

    insert into evenkeel._progress as p
    select r.id, r.claim, progress::json from evenkeel._running r
    where r.id = any(array[job_id]) and r.claim = claim and r.options -> 'deleted' is null
    on conflict on constraint _progress_pkey do update set claim = excluded.claim, progress = excluded.progress
    where p.claim <= excluded.claim;
    return found or exists (select from evenkeel._running r where r.id = any(array[job_id]) and r.claim = claim);
end $$;
