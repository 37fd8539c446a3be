-- The ready job with this id. The order leaves the planner only the primary key, where `=` would let a plan
-- that was made for an empty table scan another index whole.
create or replace function evenkeel._ready_row(job_id bigint) returns table (place tid, lane bytea, kind text)
language sql stable as $$
    select j.ctid, j.lane, j.kind from evenkeel._ready j where j.id between job_id and job_id order by j.id limit 1
$$;
