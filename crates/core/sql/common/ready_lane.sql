-- The lane in which a job becomes ready.
create or replace function evenkeel._ready_lane(queue text, kind text, group_key text, behind boolean) returns bytea
language sql stable as $$
    select evenkeel._lane(evenkeel._stream(queue, kind), group_key)
$$;
