-- Whether a worker's lease holds.
create or replace function evenkeel._is_live(worker evenkeel._worker, now timestamptz) returns boolean
language sql immutable as $$
    select not worker.dead and worker.expires_at > now
$$;
