-- The job that is next in a lane, if any.
create or replace function evenkeel._first_in(lane bytea) returns table (place tid, priority smallint, id bigint)
language sql stable as $$
    select j.ctid, j.priority, j.id from evenkeel._ready j where j.lane = _first_in.lane order by j.priority desc, j.id limit 1
$$;
